# Plans again whenever its forecast changes, on what a controller may know.
defaults:
  - optimal
  - _self_

name: mpc
method: auto  # dp, decomposition, milp, or auto for dp wherever it is exact
fallback: decomposition  # or milp: what auto uses elsewhere
decomposition: {}  # such as horizon_hours, replan_hours and scenarios
program: {}  # settings of the mixed-integer program, such as gap and time_limit_s
