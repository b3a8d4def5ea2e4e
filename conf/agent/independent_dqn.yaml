# One DQN for each appliance, on that appliance's weighted reward.
defaults:
  - madrl
  - _self_

name: independent_dqn
advisors: appliance
aggregation: sum
weighted_rewards: true
