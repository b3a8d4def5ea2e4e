default_episodes: 25600
network: {hidden: [64, 64]}
homes: 256
replay_size: 24576
batch_size: 256
reward_scale: 0.1
# The hour shows when the day is over, and nothing after it is scored.
discount: 1
day_end_discount: 0
epsilon: {decay: 0.98}
