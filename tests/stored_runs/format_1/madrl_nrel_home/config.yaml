seed: 0
seeds: 1
device: cpu
threads: 1
plots: false
train:
  first_day: null
  last_day: null
  episodes: 12
  checkpoint_seconds: 20.0
  tensorboard: false
  probes: 0
eval:
  first_day: null
  last_day: null
  episodes: 3
  seed: 20210
  held_out_share: 0.25
  optimum: false
  trajectories: 1
source: null
env:
  name: nrel_home
  appliances:
    interruptible:
      kind: interruptible_load
      penalty: 10.0
      window: null
      power_kw: 10.0
      duration_minutes: 360
    uninterruptible:
      kind: uninterruptible_load
      penalty: 5.0
      window: null
      profile_kw:
      - 1.2
      - 0.3
      - 0.3
      - 2.0
      - 0.3
      - 1.5
      minutes_per_value: 15
    air_conditioner:
      kind: air_conditioner
      power_kw: 4.5
      band_f:
      - 73.0
      - 76.0
      penalty: 1.0
      cooling_f_per_kw: 8.0
      gains_f: 12.0
      time_constant_hours: 3.0
      min_off_steps: 2
      start_f: null
    battery:
      kind: battery
      charge_kw: 4.5
      discharge_kw: 5.5
      capacity_kwh: 15.0
      start_kwh: 9.0
      min_kwh: 1.5
      charge_efficiency: 0.95
      discharge_efficiency: 0.9
      levels: 1
      reserve_share: 0.8
      penalty: 20.0
  timezone: America/Chicago
  clock:
    step_minutes: 30
    episode_hours: 12
    start_hour: 8
  tariff:
    billing: appliance
    penalty_per_kwh: 1.0
    import_fee_cents_per_kwh: 0.0
    export_share: 1.0
    export_cents_per_kwh: 0.0
    peak_cents_per_kw: 0.0
    limit_kw: null
    known_price_hours: 4.0
  contracts: {}
  terminates: true
  enforcement: weak
  observation: rich
  observations:
    rich:
    - appliances
    - outdoor_c
    - hour
    - hours_left
    - price
    - day_ahead
    - prospects
    paper:
    - interruptible.done_share
    - uninterruptible.started
    - air_conditioner.band_position
    - battery.stored_share
    - battery.shortfall_share
    - price
    - legal
  case: null
agent:
  name: madrl
  default_episodes: 3840
  advisors: objective
  bootstrap: empathic
  aggregation: sum
  weighted_rewards: false
  network:
    hidden:
    - 4
    form: per_action
    shared_trunk: false
    dueling: true
    scale_inputs: true
    trunk_for_each: home
    activation: relu
    one_hot_hour: false
    preferences_input: false
    foresight_hours: []
  learning_rate: 0.002
  batch_size: 16
  discount: 1.0
  double: false
  replay_size: 64
  l2: 0.0
  target_every_steps: 1
  target_smoothing: 0.1
  epsilon:
    start: 1.0
    decay: 0.998
    end: 0.1
  homes: 4
  sees: {}
  updates_per_step: 1
  optimiser: adam
  final_learning_rate_share: 0.0
  reward_scale: 0.02
  error_limit: 1.0
  summed_error_share: 0.0
  twins: 4
  common_error_share: 0.1
  skip_disturbed: false
  day_end_discount: 1.0
  variety: null
weights:
  name: constant
  objectives:
    comfort: 1.0
    energy: 1.0
    contract: 1.0
    peak: 1.0
  appliances: {}
prices:
  name: synthetic
  seed: 0
  first_day: '2019-06-01'
  days: 120
  mean_cents_per_kwh: 3.3
  day_spread: 0.15
  real_time_spread: 0.36
  spikes_per_day: 4.3
  negative_dips_per_day: 0.2
weather:
  name: synthetic
  seed: 0
  first_day: '2019-06-01'
  days: 120
  mean_c: 24.1
  daily_swing_c: 9.0
  day_spread_c: 3.0
  latitude_deg: 42.0
  cloudiness: 0.25
transfer:
  name: none
task:
  name: train
