# A heater, a car and an evening contract, for three days (thesis chapter 6).
defaults:
  - override /weights@_global_.weights: presence_contract
  - override /forecast@_global_.forecast: published
  - override /prices@_global_.prices: none
  - override /weather@_global_.weather: constant

name: heater_ev
carry_over: false
clock: {step_minutes: 60, episode_hours: 72, start_hour: 0}
tariff: {billing: flat, penalty_per_kwh: 10, export_share: 1, known_price_hours: 12}
appliances:
  heater:
    kind: heater
    max_kw: 5
    settings: 5
    heat_loss_kw_per_c: 0.0778
    time_constant_hours: 25
    efficiency: 1
    setpoint_c: 20
    start_c: [18, 22]
    penalty: 1
  ev:
    kind: ev_charger
    max_kw: 4
    settings: 5
    capacity_kwh: 24
    start_kwh: 12
    departure_hour: {mean: 8, deviation: 1, low: 6, high: 11}
    arrival_hour: {mean: 18, deviation: 1, low: 15, high: 21}
    arrival_share: {mean: 0.5, deviation: 0.1, low: 0.2, high: 0.8}
    penalty: 10
contracts:
  evening: {start_hour: 17, end_hour: 20, threshold_kwh: 4, penalty: 100}
observation: thesis
observations:
  thesis:
    - heater.indoor_c
    - outdoor_c
    - heater.setpoint_c
    - ev.present
    - ev.soc_kwh
    - contract.active
    - contract.threshold_kwh
    - heater.metered_kwh
    - ev.metered_kwh
    - contract.total_kwh
    - contract.end_hour
    - hour
    - appliances
    - price

# How the homes of a fleet differ from this one.
ranges:
  heater:
    heat_loss_kw_per_c: [0.05, 0.12]
    time_constant_hours: [15, 40]
    setpoint_c: [19, 22]
  ev:
    max_kw: [3, 7]
    capacity_kwh: [18, 40]
agents:
  # Thesis section 6.5.3; what it leaves out follows the defaults of MATLAB's DQN agent.
  madrl: &thesis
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
  independent_dqn: *thesis
  centralized_dqn: *thesis
  adaptive_madrl:
    default_episodes: 36864
    network: {hidden: [64, 64, 64]}
    homes: 512
    updates_per_step: 3
    batch_size: 512
    learning_rate: 0.008
    reward_scale: 0.02
    discount: 0.985
    epsilon: {decay: 0.995}
    # The observation does not tell the day, and one midnight in three ends the episode.
    day_end_discount: 0.72
  ppo:
    default_episodes: 20000
    discount: 0.98
    gae_lambda: 0.8
    optimiser: adam
    epochs: 2
    batch_size: 512
    value_scale: 30
    entropy_bonus: 0.003
