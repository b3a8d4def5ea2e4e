# @package _global_
# The NREL paper's figures 2 and 3 and table 3: transfer from one home to six changed ones.
defaults:
  - override /task: nrel_transfer
  - override /agent: ppo
  - override /env: nrel_home

env:
  observation: paper  # it hides the home's parameters, which is what makes transfer hard
train:
  episodes: 3072
eval:
  episodes: 10
