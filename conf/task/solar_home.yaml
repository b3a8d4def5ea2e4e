# The study behind experiment=solar_home.
name: solar_home
path: null  # the bench's data_2011-2012.csv; the quick size makes one up if there is none
entry: mpc  # the arm whose actions are written, and which is set against the record
quick: false
quick_size: {seeds: 1, train_episodes: 2, eval_episodes: 2}

# Each is a list of overrides, or null to leave it out.
arms:
  rule: [agent=rule]
  mpc: [agent=mpc]
  bptt: []  # the run's own agent, so that agent.* applies to it
  # The record's method. The study writes mean_days.csv, which forecast=file reads.
  mean_day_mpc:
    - agent=mpc
    - agent.decomposition={scenarios:0,replan_hours:0,horizon_hours:24,grid_points:256}
    - forecast=file
    - forecast.columns={household:load_monthly_kw,solar:solar_monthly_kw}
  rolling_mean_day_mpc:
    - agent=mpc
    - agent.decomposition={scenarios:0,replan_hours:0,horizon_hours:24,grid_points:256}
    - forecast=file
    - forecast.columns={household:load_daily_kw,solar:solar_daily_kw}
  perfect_foresight:
    - agent=mpc
    - agent.method=milp
    - agent.program={horizon_hours:48,replan_hours:12,integer_hours:12,gap:0}
    - forecast=perfect
