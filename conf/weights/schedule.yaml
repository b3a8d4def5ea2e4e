# By the hour of the day (thesis chapter 5).
name: schedule
objectives: {comfort: 0.9, energy: 0.1, contract: 0.1, peak: 0.1}
appliances: {}
periods:
  midday: {start_hour: 10, end_hour: 16, objectives: {comfort: 0.2, energy: 0.8}}
