default_episodes: 15360
network: {hidden: [64, 64]}
homes: 128
replay_size: 24576
batch_size: 256
updates_per_step: 1
learning_rate: 0.003
reward_scale: 0.01
error_limit: 3
# The home's end penalties already price what the day leaves behind.
discount: 1
day_end_discount: 0
epsilon: {decay: 0.997, end: 0.05}
