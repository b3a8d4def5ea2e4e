# @package _global_
# Figures 6.2 and 6.3: the time of a step against the number of agents and objectives.
defaults:
  - override /task: thesis_scaling
  - override /agent: madrl

seeds: 10
agent:
  network: {hidden: [4]}
