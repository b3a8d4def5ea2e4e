program:
  replan_hours: 2  # prices are known 12 hours ahead, and the car's moves prompt a new plan
  pieces: 16  # with 8, the car's last 0.4 kWh would look worthless
