# @package _global_
# Figures 5.1-5.5: one trained heater agent under four sets of weights.
defaults:
  - override /task: thesis_ch5
  - override /agent: madrl
  - override /env: heater

seeds: 10
eval:
  episodes: 300
  trajectories: 300  # the claims are tested on the episodes that are saved step by step
