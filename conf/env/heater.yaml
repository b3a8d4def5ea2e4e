# One electric heater for a day (thesis chapter 5).
defaults:
  - override /weights@_global_.weights: schedule
  - override /forecast@_global_.forecast: published
  - override /prices@_global_.prices: none
  - override /weather@_global_.weather: constant

name: heater
carry_over: false
clock: {step_minutes: 60, episode_hours: 24, start_hour: 0}
tariff: {billing: flat, penalty_per_kwh: 1, export_share: 1, known_price_hours: 12}
appliances:
  heater:
    kind: heater
    max_kw: 4.9
    settings: 50
    heat_loss_kw_per_c: 0.0778
    time_constant_hours: 25
    efficiency: 1
    setpoint_c: 20
    start_c: [18, 22]
    penalty: 1
observation: thesis
observations:
  thesis: [heater.indoor_c, outdoor_c, hour, heater.setpoint_c, appliances, price]

weather:
  constant:
    range_c: [5, 15]
# How the homes of a fleet differ from this one.
ranges:
  heater:
    heat_loss_kw_per_c: [0.05, 0.12]
    time_constant_hours: [15, 40]
    setpoint_c: [19, 22]
agents:
  independent_dqn: &chapter_6
    default_episodes: 1000
    network: {hidden: [16, 16, 16], dueling: false, scale_inputs: false}
    homes: 1
    twins: 1
    common_error_share: 1
    learning_rate: 0.001
    final_learning_rate_share: 1
    batch_size: 32
    discount: 0.99
    reward_scale: 1
    error_limit: null
    double: true
    replay_size: 10000
    target_every_steps: 10
    target_smoothing: 0.001
    epsilon: {decay: 0.995, end: 0.001}
  centralized_dqn: *chapter_6
  madrl:
    <<: *chapter_6
    # Assumed: thesis chapter 5 gives the network but no training settings.
    network:
      hidden: [32, 32, 32, 32]
      dueling: false
    discount: 0.5
    target_every_steps: 1
    target_smoothing: 0.01
    epsilon: {decay: 0.995, end: 0.1}
  adaptive_madrl:
    # The hour shows when the day is over, and nothing after it is scored.
    discount: 1
    day_end_discount: 0
    # Centred rewards without a limit do worse here.
    common_error_share: 0.02
    error_limit: 0.3
  ppo:
    default_episodes: 40000
    discount: 0.9
    gae_lambda: 0.5
    twins: 8
    optimiser: adam
    value_scale: 1
    epochs: 2
    batch_size: 256
    entropy_bonus: 0.05  # 50 settings, of which neighbours differ little
