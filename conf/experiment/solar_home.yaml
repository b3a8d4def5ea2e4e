# @package _global_
# The solar home control bench: experiment=solar_home task.path=data_2011-2012.csv
defaults:
  - override /task: solar_home
  - override /agent: bptt
  - override /env: solar_home
