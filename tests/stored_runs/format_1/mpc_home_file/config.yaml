seed: 0
seeds: 1
device: cpu
threads: 1
plots: false
train:
  first_day: null
  last_day: null
  episodes: null
  checkpoint_seconds: 20.0
  tensorboard: false
  probes: 0
eval:
  first_day: null
  last_day: null
  episodes: 2
  seed: 20210
  held_out_share: 0.25
  optimum: true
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
  name: mpc
  grid_points: 256
  coupled_grid_points: 96
  outdoor_spacing_c: 0.5
  method: auto
  program:
    gap: 0.01
    node_limit: 200
    time_limit_s: 10.0
    pieces: 16
    horizon_hours: 24.0
    integer_hours: 2.0
    replan_hours: 2.0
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
