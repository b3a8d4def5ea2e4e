# @package _global_
# The NREL paper's figure 1: PPO against MPC on ten test days.
defaults:
  - override /task: nrel_efficacy
  - override /agent: ppo
  - override /env: nrel_home

eval:
  episodes: 10
