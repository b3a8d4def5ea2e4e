# One DQN advisor for each objective of each appliance; their votes are weighed (thesis).
name: madrl
default_episodes: 1000

advisors: objective
bootstrap: egocentric
aggregation: scaled
weighted_rewards: false

network:
  hidden: [16, 16, 16]
  form: per_action
  shared_trunk: false
  dueling: false
  scale_inputs: false

# Thesis section 6.5.3; what it leaves out follows the defaults of MATLAB's DQN agent.
learning_rate: 0.001
batch_size: 32
discount: 0.99
double: true
replay_size: 10000
l2: 0
target_every_steps: 10
target_smoothing: 0.001
epsilon: {start: 1, decay: 0.995, end: 0.001}
