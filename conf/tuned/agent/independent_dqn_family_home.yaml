defaults:
  - madrl_family_home
