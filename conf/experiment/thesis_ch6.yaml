# @package _global_
# Figures 6.4-6.24: three DQN agents on a heater and a car, then under random weights.
defaults:
  - override /task: thesis_ch6
  - override /agent: madrl
  - override /env: heater_ev

seeds: 10
# For all three agents, as is any other agent.* override.
agent:
  network: {form: state_action}
  l2: 1.0e-4
eval:
  episodes: 300
  trajectories: 30  # of each seed, for the hourly box plots
