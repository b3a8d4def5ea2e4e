# Two deferrable loads, an air conditioner and a battery, 08:00 to 20:00 (NREL paper).
defaults:
  - override /weights@_global_.weights: constant
  - override /prices@_global_.prices: synthetic
  - override /weather@_global_.weather: synthetic
  - override /forecast@_global_.forecast: published

name: nrel_home
timezone: America/Chicago
carry_over: false
clock: {step_minutes: 5, episode_hours: 12, start_hour: 8}
terminates: true
enforcement: weak
# As in the paper, each step is billed at its own price, and deliveries earn it.
tariff: {billing: appliance, export_share: 1, known_price_hours: 4}
appliances:
  interruptible:
    kind: interruptible_load
    power_kw: 10
    duration_minutes: 360
    penalty: 10
  uninterruptible:
    kind: uninterruptible_load
    profile_kw: [1.2, 0.3, 0.3, 2.0, 0.3, 1.5]
    minutes_per_value: 15
    penalty: 5
  air_conditioner:
    kind: air_conditioner
    power_kw: 4.5
    band_f: [73, 76]
    penalty: 1
    cooling_f_per_kw: 8
    gains_f: 12
    time_constant_hours: 3
    min_off_steps: 2
  battery:
    kind: battery
    levels: 1
    charge_kw: 4.5
    discharge_kw: 5.5
    charge_efficiency: 0.95
    discharge_efficiency: 0.9
    min_kwh: 1.5
    capacity_kwh: 15
    start_kwh: 9
    reserve_share: 0.8
    penalty: 20
observation: rich  # or paper, or full (which is rich without the prospects)
observations:
  rich: [appliances, outdoor_c, hour, hours_left, price, day_ahead, prospects]
  paper:
    - interruptible.done_share
    - uninterruptible.started
    - air_conditioner.band_position
    - battery.stored_share
    - battery.shortfall_share
    - price
    - legal
case: null
cases:
  "11":
    appliances:
      interruptible: &cheap_to_skip {penalty: 0.5}
  "12":
    appliances:
      air_conditioner: &cooler_band {penalty: 0.5, band_f: [70, 73]}
  "21":
    appliances:
      interruptible: &smaller_load {power_kw: 6}
      air_conditioner: &larger_unit {power_kw: 7.5}
  "22":
    appliances:
      uninterruptible: &other_profile {profile_kw: [2.5, 0.5, 3.0], minutes_per_value: 30}
      battery: &faster_battery {charge_kw: 6, discharge_kw: 8.5}
  "31":
    appliances:
      interruptible: *smaller_load
      uninterruptible: *other_profile
      air_conditioner: {<<: [*cooler_band, *larger_unit]}
      battery: *faster_battery
  "32":
    appliances:
      interruptible: {<<: [*cheap_to_skip, *smaller_load]}
      uninterruptible: *other_profile
      air_conditioner: {<<: [*cooler_band, *larger_unit]}
      battery: *faster_battery

weather:
  constant:
    range_c: [20, 32]
# How the homes of a fleet differ from this one.
ranges:
  interruptible:
    power_kw: [5, 12]
    duration_minutes: [240, 420]
    penalty: [0.4, 15]
  uninterruptible:
    profile_kw: [[1.2, 0.3, 0.3, 2.0, 0.3, 1.5], [2.5, 2.5, 0.5, 0.5, 3.0, 3.0]]
    penalty: [2, 10]
  air_conditioner:
    power_kw: [4, 8]
    band_f: [[70, 73], [75, 78]]
    penalty: [0.4, 2]
    time_constant_hours: [2, 4.5]
  battery:
    charge_kw: [3, 7]
    discharge_kw: [4, 9]
    capacity_kwh: [10, 20]
agents:
  madrl: &dqn
    default_episodes: 3840
    replay_size: 36864
    reward_scale: 0.02
    error_limit: 1
    discount: 1
    epsilon: {end: 0.1}
  independent_dqn: *dqn
  centralized_dqn: *dqn
  ppo:
    default_episodes: 6400
    discount: 1
    gae_lambda: 0.95
    value_scale: 10
    twins: 8
    optimiser: adam
    epochs: 2
    entropy_bonus: 0.01
    variety: {level_spread: 0.25, spikes: 1.5, outdoor_spread_c: 1.5}
