seed: 0
seeds: 1
device: cpu
threads: 1
plots: false
train:
  first_day: null
  last_day: null
  episodes: 2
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
  name: heater
  appliances:
    heater:
      kind: heater
      max_kw: 4.9
      settings: 50
      heat_loss_kw_per_c: 0.0778
      time_constant_hours: 25.0
      efficiency: 1.0
      setpoint_c: 20.0
      start_c:
      - 18.0
      - 22.0
      penalty: 1.0
      end_penalty: 0.0
  timezone: null
  clock:
    step_minutes: 60
    episode_hours: 24
    start_hour: 0
  tariff:
    billing: flat
    penalty_per_kwh: 1.0
    import_fee_cents_per_kwh: 0.0
    export_share: 1.0
    export_cents_per_kwh: 0.0
    peak_cents_per_kw: 0.0
    limit_kw: null
    known_price_hours: 12.0
  contracts: {}
  terminates: false
  enforcement: weak
  observation: thesis
  observations:
    thesis:
    - heater.indoor_c
    - outdoor_c
    - hour
    - heater.setpoint_c
    - appliances
    - price
  case: null
agent:
  name: madrl
  default_episodes: 1000
  advisors: objective
  bootstrap: egocentric
  aggregation: scaled
  weighted_rewards: false
  network:
    hidden:
    - 32
    - 32
    - 32
    - 32
    form: per_action
    shared_trunk: false
    dueling: false
    scale_inputs: true
    trunk_for_each: home
    activation: relu
    one_hot_hour: false
    preferences_input: false
    foresight_hours: []
  learning_rate: 0.001
  batch_size: 32
  discount: 0.5
  double: true
  replay_size: 10000
  l2: 0.0
  target_every_steps: 1
  target_smoothing: 0.01
  epsilon:
    start: 1.0
    decay: 0.995
    end: 0.1
  homes: 1
  sees: {}
  updates_per_step: 1
  optimiser: adam
  final_learning_rate_share: 1.0
  reward_scale: 1.0
  error_limit: null
  summed_error_share: 0.0
  twins: 1
  common_error_share: 1.0
  skip_disturbed: false
  day_end_discount: 1.0
  variety: null
weights:
  name: schedule
  objectives:
    comfort: 0.9
    energy: 0.1
    contract: 0.1
    peak: 0.1
  appliances: {}
  periods:
    midday:
      start_hour: 10.0
      end_hour: 16.0
      objectives:
        comfort: 0.2
        energy: 0.8
      appliances: {}
prices:
  name: none
weather:
  name: constant
  range_c:
  - 5.0
  - 15.0
transfer:
  name: none
task:
  name: train
