default_episodes: 25600
network: {hidden: [64, 64]}
homes: 256
replay_size: 24576
batch_size: 256
variety: {own: 0.3, scheduled: 0.3}
learning_rate: 0.004
reward_scale: 0.3
error_limit: 0.3
# The hour shows when the day is over, and nothing after it is scored.
discount: 1
day_end_discount: 0
epsilon: {decay: 0.98}
