# Stable-Baselines3's PPO, DQN or SAC. It needs the extra: pip install '.[sb3]'
name: sb3
default_episodes: 1000

algorithm: ppo
homes: 16
hidden: [64, 64]
discount: 0.9
learning_rate: 0.002
batch_size: 256
options: {}  # the algorithm's other numeric arguments, as in agent.options.tau=0.01
