# Score several agents (task.agents=[...]) or saved runs (task.runs=[...]) on the same episodes.
name: compare
agents: null  # null: timer, mpc and ppo, or none if there are runs; and the one that agent= names
runs: []
settings: {}  # for one agent, as in task.settings.ppo.learning_rate=0.001
actual_env: {}  # how the home that is scored differs from env, which the agents take it to be
forecast_cost: false  # true adds each agent that uses forecasts again, with perfect ones
resamples: 2000  # of the bootstrap
