# Proximal policy optimisation, with a small network and an advantage for each appliance.
name: ppo
default_episodes: null  # null, here and below: worked out from the home
keep: best

network:
  heads: appliance
  hidden: [32, 32]
  activation: relu

homes: 128
twins: 4
credit: marginal
shaping: true
discount: null
gae_lambda: null
value_scale: null

optimiser: soap
learning_rate: 0.005
anneal: true
epochs: 3
batch_size: 1024
clip: 0.2
entropy_bonus: 0.1
kl_penalty: 0
kl_target: 0.01
