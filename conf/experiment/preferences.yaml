# @package _global_
# Regret under 100 unseen weights: adaptive_madrl, madrl and its switches, two DQNs and mpc.
defaults:
  - override /task: preferences
  - override /agent: adaptive_madrl
  - override /env: heater_ev

seeds: 5
