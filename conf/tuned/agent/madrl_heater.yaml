# Assumed: thesis chapter 5 gives the network but no training settings.
network:
  hidden: [32, 32, 32, 32]
  scale_inputs: true
discount: 0.5
target_every_steps: 1
target_smoothing: 0.01
epsilon: {end: 0.1}
