defaults:
  - madrl_nrel_home
