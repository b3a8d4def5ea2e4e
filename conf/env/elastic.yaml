# A light, a charger and a heater with continuous energy, for agent=convex (thesis chapter 4).
defaults:
  - override /agent@_global_.agent: convex
  - override /prices@_global_.prices: hourly
  - override /weather@_global_.weather: constant

name: elastic
kind: elastic
clock: {step_minutes: 60, episode_hours: 24, start_hour: 0}
utility_weight: 1
cost_weight: 1
cap_kwh: 4  # like min_kwh, max_kwh, ambient_c and gain_c_per_kwh: a number, or one for each slot
appliances:
  light:
    kind: memoryless
    importance: 1
    max_kwh: 1
    utility_scale: 5
    min_utility: 2
  charger:
    kind: full_memory
    importance: 1
    max_kwh: 1
    window: {start_hour: 8, end_hour: 24}
    utility_scale: 30
    min_utility: 60
  heater:
    kind: partial_memory
    importance: 1
    max_kwh: 4
    utility_rate: 0.8
    inertia: 0.7
    ambient_c: 19
    gain_c_per_kwh: 1.5
    start_c: 22.5
    min_c: 20
    max_c: 25

prices:
  hourly:
    # Assumed: fitted to the thesis's "utilities between 60 and 70, cost about 72".
    cents_per_kwh: [
      0.6, 0.6, 0.6, 0.6, 0.6, 0.6, 0.6, 0.6, 1.5, 1.5, 1.5, 1.5,
      4.0, 4.0, 4.0, 4.0, 4.0, 4.0, 4.0, 4.0, 4.0, 4.0, 0.6, 0.6,
    ]
