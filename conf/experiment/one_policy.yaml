# @package _global_
# One policy for any home: it imitates the planner and then runs PPO, always in newly drawn homes.
defaults:
  - override /agent: one_policy
  - override /env: any_home
  - override /transfer: planner

agent:
  drawn_homes: 6
  homes: 96
  keep: last
  epochs: 1
  entropy_bonus: 0.03
transfer:
  rounds: 750
  plays: 1
  kept_rounds: 350
  updates: 40
  batch_size: 256
  learning_rate: 0.005
  fine_tune_share: 0.5
train:
  episodes: 80640
eval:
  episodes: 7
  optimum: false
