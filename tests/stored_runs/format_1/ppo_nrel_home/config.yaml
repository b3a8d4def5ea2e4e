seed: 0
seeds: 1
device: cpu
threads: 1
plots: false
train:
  first_day: null
  last_day: null
  episodes: 24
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
  name: ppo
  default_episodes: 6400
  network:
    heads: appliance
    hidden:
    - 4
    activation: relu
    preferences_input: false
  homes: 8
  twins: 4
  shaping: true
  discount: 1.0
  gae_lambda: 0.95
  learning_rate: 0.005
  anneal: true
  epochs: 2
  batch_size: 1024
  clip: 0.2
  entropy_bonus: 0.01
  kl_penalty: 0.0
  kl_target: 0.01
  value_scale: 10.0
  variety:
    level_spread: 0.25
    spikes: 1.5
    spike_height: 1.0
    outdoor_spread_c: 1.5
  fleet: {}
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
