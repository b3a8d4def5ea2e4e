# PPO as in the NREL paper: joint actions and 2 × 256 networks. It takes hours for each seed.
name: ppo
default_episodes: 73500  # 1,500 iterations

network:
  heads: joint
  hidden: [256, 256]
  activation: tanh

homes: 49  # 7,056 steps of nrel_home in an iteration
learning_rate: 0.000005
discount: 1

# Assumed: the defaults of RLlib at the time.
gae_lambda: 1
epochs: 30
batch_size: 128
clip: 0.3
kl_penalty: 0.2
kl_target: 0.01
entropy_bonus: 0
value_scale: 1
anneal: false
twins: 1
shaping: false
variety: {}
