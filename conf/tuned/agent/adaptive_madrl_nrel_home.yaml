default_episodes: 7680
network: {hidden: [64, 64]}
homes: 128
replay_size: 36864
batch_size: 256
updates_per_step: 1
learning_rate: 0.003
reward_scale: 0.05
error_limit: 1
discount: 1
target_smoothing: 0.2
epsilon: {end: 0.15}
