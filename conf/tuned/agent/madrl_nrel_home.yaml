# The thesis's settings were made for 12 inputs and hourly steps. These are for all three DQNs.
default_episodes: 3840
network: {hidden: [64, 64], scale_inputs: true, dueling: true}
homes: 64
replay_size: 36864
batch_size: 128
final_learning_rate_share: 0
learning_rate: 0.002
reward_scale: 0.02
error_limit: 1
discount: 1
double: false
target_every_steps: 1
target_smoothing: 0.1
twins: 4
common_error_share: 0.1
epsilon: {decay: 0.998, end: 0.1}
# A departure from the thesis. Scaled to [0, 1], two advisors of equal weight tie on an on-off
# appliance whenever they disagree, and it stays off.
aggregation: sum
bootstrap: empathic
