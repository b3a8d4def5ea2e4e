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
  optimum: true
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
  name: rule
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
