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
  episodes: 3
  seed: 20210
  held_out_share: 0.25
  optimum: false
  trajectories: 1
source: null
env:
  name: elastic
  kind: elastic
  appliances:
    light:
      kind: memoryless
      max_kwh: 1.0
      min_kwh: 0.0
      window: null
      utility_scale: 5.0
      utility_rate: 1.0
      importance: 1.0
      min_utility: 2.0
    charger:
      kind: full_memory
      max_kwh: 1.0
      min_kwh: 0.0
      window:
        start_hour: 8.0
        end_hour: 24.0
      utility_scale: 30.0
      utility_rate: 1.0
      importance: 1.0
      min_utility: 60.0
    heater:
      kind: partial_memory
      max_kwh: 4.0
      min_kwh: 0.0
      window: null
      utility_scale: 1.0
      utility_rate: 0.8
      importance: 1.0
      inertia: 0.7
      ambient_c: 19.0
      gain_c_per_kwh: 1.5
      start_c: 22.5
      min_c: 20.0
      max_c: 25.0
  timezone: null
  clock:
    step_minutes: 60
    episode_hours: 24
    start_hour: 0
  cap_kwh: 4.0
  utility_weight: 1.0
  cost_weight: 1.0
agent:
  name: convex
  replan_hours: 1.0
  time_limit_s: 10.0
weights:
  name: constant
  objectives:
    comfort: 1.0
    energy: 1.0
    contract: 1.0
    peak: 1.0
  appliances: {}
prices:
  name: hourly
  cents_per_kwh:
  - 0.6
  - 0.6
  - 0.6
  - 0.6
  - 0.6
  - 0.6
  - 0.6
  - 0.6
  - 1.5
  - 1.5
  - 1.5
  - 1.5
  - 4.0
  - 4.0
  - 4.0
  - 4.0
  - 4.0
  - 4.0
  - 4.0
  - 4.0
  - 4.0
  - 4.0
  - 0.6
  - 0.6
weather:
  name: constant
  range_c:
  - -10.0
  - 10.0
transfer:
  name: none
task:
  name: thesis_ch4
  quick: false
  heater_importance: 100.0
  utility_tolerance: 0.01
