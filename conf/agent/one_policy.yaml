# PPO with a network for each kind of appliance, so that its weights fit any home.
defaults:
  - ppo
  - _self_

network:
  heads: kind
  hidden: [64, 64]
