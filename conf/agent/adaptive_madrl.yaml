# Advisors trained once over many preferences, and near-optimal for any of them.
name: adaptive_madrl
default_episodes: null  # null, here and below: worked out from the home
keep: best

advisors: objective
bootstrap: empathic
aggregation: sum
weighted_rewards: true
credit: marginal
shaping: true
rule_margin_kw: 0.03

network:
  hidden: [32, 32]
  form: per_action
  shared_trunk: true
  trunk_for_each: appliance
  dueling: true
  activation: silu
  scale_inputs: true
  one_hot_hour: true
  preferences_input: true
  foresight_hours: [1, 2, 4, 8]

variety: {own: 0.5, scheduled: 0.15}
homes: 128
skip_disturbed: true
twins: 4
common_error_share: 0
updates_per_step: 2
optimiser: soap
batch_size: 256
replay_size: 73728
learning_rate: 0.004
final_learning_rate_share: 0
reward_scale: null
summed_error_share: 0.9
discount: null
double: false
l2: 0
target_every_steps: 1
target_smoothing: 0.2
epsilon: {start: null, decay: 0.997, end: null}
