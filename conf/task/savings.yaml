# @package _global_
# What a controller saves on a year's bill, as one page for the home's owner.
defaults:
  - override /agent: mpc

task:
  name: savings
  # For simple payback, in whole units of the currency. A device's prices add up.
  battery_price: null
  battery_price_per_kwh: null
  panels_price: null
  panels_price_per_kw: null
  panels_price_per_scale: null  # of measured panels
eval:
  held_out_share: 1  # a learner is scored only on days that it did not train on
