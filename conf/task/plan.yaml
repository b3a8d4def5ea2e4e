# @package _global_
# The coming schedule and its bill, from a moment (task.now=) and a state (task.state.NAME.KEY=).
defaults:
  - override /agent: mpc

task:
  name: plan
  now: null  # on the home's clock, such as 2027-01-15T17:20; null for this moment
  state: {}  # such as battery: {stored_kwh: 3.2}
  hours: 24
  # So far in the billing month, for demand charges and tiers.
  peak_kw: 0
  month_kwh: 0
