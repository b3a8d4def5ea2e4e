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
  name: my_home
  appliances:
    household:
      kind: fixed_load
      file: null
      hourly_kw:
      - 0.2
      - 0.2
      - 0.2
      - 0.2
      - 0.2
      - 0.2
      - 0.4
      - 0.6
      - 0.3
      - 0.2
      - 0.2
      - 0.2
      - 0.3
      - 0.2
      - 0.2
      - 0.2
      - 0.4
      - 0.8
      - 0.9
      - 0.7
      - 0.6
      - 0.5
      - 0.4
      - 0.3
    balcony:
      kind: solar_panels
      file: null
      peak_kw: 0.8
      performance_ratio: 0.85
    heating:
      kind: heat_pump
      max_kw: 1.2
      settings: 5
      heat_loss_kw_per_c: 0.08
      time_constant_hours: 50.0
      efficiency: 3.5
      setpoint_c: 21.0
      start_c:
      - 21.0
      - 21.0
      penalty: 10.0
      end_penalty: 50.0
      efficiency_per_c: 0.08
    hot_water:
      kind: water_heater
      power_kw: 2.0
      volume_litres: 120.0
      hourly_litres:
      - 0.0
      - 0.0
      - 0.0
      - 0.0
      - 0.0
      - 0.0
      - 10.0
      - 30.0
      - 0.0
      - 0.0
      - 0.0
      - 0.0
      - 0.0
      - 0.0
      - 0.0
      - 0.0
      - 0.0
      - 0.0
      - 10.0
      - 10.0
      - 0.0
      - 25.0
      - 0.0
      - 0.0
      hot_c: 60.0
      cold_c: 10.0
      efficiency: 1.0
      time_constant_hours: 150.0
      start_share: 0.9
      penalty: 200.0
      end_penalty: 30.0
    dishwasher:
      kind: uninterruptible_load
      penalty: 100.0
      window:
        start_hour: 20.0
        end_hour: 6.0
      profile_kw:
      - 1.4
      - 0.2
      - 1.0
      minutes_per_value: 30
  timezone: null
  clock:
    step_minutes: 30
    episode_hours: 24
    start_hour: 6
  tariff:
    billing: net
    penalty_per_kwh: 1.0
    import_fee_cents_per_kwh: 12.0
    export_share: 0.0
    export_cents_per_kwh: 5.0
    peak_cents_per_kw: 0.0
    limit_kw: 7.0
    known_price_hours: 12.0
  contracts:
    evening:
      start_hour: 17.0
      end_hour: 19.0
      threshold_kwh: 3.0
      penalty: 50.0
  terminates: true
  enforcement: weak
  observation: full
  observations: {}
  case: null
agent:
  name: madrl
  default_episodes: 7680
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
    end: 0.05
  homes: 4
  sees: {}
  updates_per_step: 1
  optimiser: adam
  final_learning_rate_share: 0.0
  reward_scale: 0.005
  error_limit: 3.0
  summed_error_share: 0.0
  twins: 4
  common_error_share: 0.1
  skip_disturbed: false
  day_end_discount: 0.0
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
  first_day: '2019-02-01'
  days: 90
  mean_cents_per_kwh: 10.0
  day_spread: 0.15
  real_time_spread: 0.36
  spikes_per_day: 4.3
  negative_dips_per_day: 0.2
weather:
  name: synthetic
  seed: 0
  first_day: '2019-02-01'
  days: 90
  mean_c: 3.0
  daily_swing_c: 7.0
  day_spread_c: 4.0
  latitude_deg: 42.0
  cloudiness: 0.35
transfer:
  name: none
task:
  name: train
