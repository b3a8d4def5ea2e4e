# @package _global_
# The CityLearn Challenge 2022, on its own data: task.path=DIR.
defaults:
  - override /task: citylearn_2022
  - override /agent: bptt
  - override /env: citylearn

agent:
  hidden: 96
train:
  episodes: 264000
