# @package _global_
# Figures 4.1-4.5: an elastic home under four sets of importance weights.
defaults:
  - override /task: thesis_ch4
  - override /env: elastic
