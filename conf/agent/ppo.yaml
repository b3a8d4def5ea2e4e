# Proximal policy optimisation, with a small network and an advantage for each appliance.
name: ppo
default_episodes: 10000

network:
  heads: appliance
  hidden: [32, 32]
  activation: relu

homes: 128
twins: 8
shaping: true
discount: 0.97
gae_lambda: 0.8
value_scale: 10

learning_rate: 0.005
anneal: true
epochs: 2
batch_size: 1024
clip: 0.2
entropy_bonus: 0.01
kl_penalty: 0
kl_target: 0.01
