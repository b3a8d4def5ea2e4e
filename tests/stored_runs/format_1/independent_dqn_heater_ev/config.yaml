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
  name: heater_ev
  appliances:
    heater:
      kind: heater
      max_kw: 5.0
      settings: 5
      heat_loss_kw_per_c: 0.0778
      time_constant_hours: 25.0
      efficiency: 1.0
      setpoint_c: 20.0
      start_c:
      - 18.0
      - 22.0
      penalty: 1.0
      end_penalty: 0.0
    ev:
      kind: ev_charger
      max_kw: 4.0
      settings: 5
      capacity_kwh: 24.0
      start_kwh: 12.0
      departure_hour:
        mean: 8.0
        deviation: 1.0
        low: 6.0
        high: 11.0
      arrival_hour:
        mean: 18.0
        deviation: 1.0
        low: 15.0
        high: 21.0
      arrival_share:
        mean: 0.5
        deviation: 0.1
        low: 0.2
        high: 0.8
      penalty: 10.0
  timezone: null
  clock:
    step_minutes: 60
    episode_hours: 72
    start_hour: 0
  tariff:
    billing: flat
    penalty_per_kwh: 10.0
    import_fee_cents_per_kwh: 0.0
    export_share: 1.0
    export_cents_per_kwh: 0.0
    peak_cents_per_kw: 0.0
    limit_kw: null
    known_price_hours: 12.0
  contracts:
    evening:
      start_hour: 17.0
      end_hour: 20.0
      threshold_kwh: 4.0
      penalty: 100.0
  terminates: false
  enforcement: weak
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
  case: null
agent:
  name: independent_dqn
  default_episodes: 1000
  advisors: appliance
  bootstrap: egocentric
  aggregation: sum
  weighted_rewards: true
  network:
    hidden:
    - 4
    form: per_action
    shared_trunk: false
    dueling: false
    scale_inputs: false
    trunk_for_each: home
    activation: relu
    one_hot_hour: false
    preferences_input: false
    foresight_hours: []
  learning_rate: 0.001
  batch_size: 16
  discount: 0.99
  double: true
  replay_size: 64
  l2: 0.0
  target_every_steps: 10
  target_smoothing: 0.001
  epsilon:
    start: 1.0
    decay: 0.995
    end: 0.001
  homes: 4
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
  name: presence_contract
  objectives:
    comfort: 0.7
    energy: 0.2
    contract: 0.1
    peak: 0.2
  appliances: {}
  away_comfort: 0.2
  metered_contract: 1.0
prices:
  name: none
weather:
  name: constant
  range_c:
  - -10.0
  - 10.0
transfer:
  name: none
task:
  name: train
