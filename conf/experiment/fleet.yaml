# @package _global_
# A fleet of homes like the NREL paper's: transfer between them, and one policy for them all.
defaults:
  - override /task: fleet
  - override /agent: ppo
  - override /env: nrel_home

train:
  episodes: 3072
eval:
  episodes: 10
  optimum: false
