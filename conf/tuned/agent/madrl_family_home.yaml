defaults:
  - madrl_nrel_home
  - _self_

default_episodes: 7680
replay_size: 18432
reward_scale: 0.005
error_limit: 3
# The home's end penalties already price what the day leaves behind.
day_end_discount: 0
epsilon: {end: 0.05}
