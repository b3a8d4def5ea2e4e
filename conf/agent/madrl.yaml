# One DQN advisor for each objective of each appliance; their votes are weighed (thesis).
# The thesis's own sizes and rates were made for 12 inputs, and are in env/heater_ev.yaml.
name: madrl
default_episodes: null  # null, here and below: worked out from the home

advisors: objective
bootstrap: egocentric
aggregation: scaled
weighted_rewards: false

network:
  hidden: [64, 64]
  form: per_action
  shared_trunk: false
  dueling: true
  scale_inputs: true

homes: 64
twins: 4
common_error_share: 0.1
learning_rate: 0.002
final_learning_rate_share: 0
batch_size: 128
discount: null
reward_scale: null
error_limit: 3
double: false
replay_size: 18432
l2: 0
target_every_steps: 1
target_smoothing: 0.1
epsilon: {start: 1, decay: 0.998, end: 0.05}
