# Score several agents (task.agents=[...]) or saved runs (task.runs=[...]) on the same episodes.
name: compare
agents: null  # null: mpc and ppo, or none if there are runs; and the one that agent= names
runs: []
settings: {}  # for one agent, as in task.settings.ppo.learning_rate=0.001
actual_env: {}  # how the home that is scored differs from env, which the agents take it to be
resamples: 2000  # of the bootstrap
