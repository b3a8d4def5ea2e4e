# One DQN over joint actions, on the home's weighted reward.
defaults:
  - independent_dqn
  - _self_

name: centralized_dqn
advisors: home
