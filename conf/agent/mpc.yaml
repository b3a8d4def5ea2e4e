# Plans again whenever its forecast changes, on what a controller may know.
defaults:
  - optimal
  - _self_

name: mpc
method: auto  # dp, milp, or auto for dp wherever it applies
program: {}  # settings of the mixed-integer program, such as gap and time_limit_s
