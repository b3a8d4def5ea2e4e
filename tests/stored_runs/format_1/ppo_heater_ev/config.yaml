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
  name: ppo
  default_episodes: 20000
  network:
    heads: appliance
    hidden:
    - 4
    activation: relu
    preferences_input: false
  homes: 8
  twins: 4
  shaping: true
  discount: 0.98
  gae_lambda: 0.8
  learning_rate: 0.005
  anneal: true
  epochs: 2
  batch_size: 512
  clip: 0.2
  entropy_bonus: 0.003
  kl_penalty: 0.0
  kl_target: 0.01
  value_scale: 30.0
  variety:
    level_spread: 0.0
    spikes: 0.0
    spike_height: 1.0
    outdoor_spread_c: 0.0
  fleet: {}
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
