# One electric heater for a day (thesis chapter 5).
defaults:
  - override /weights@_global_.weights: schedule
  - override /forecast@_global_.forecast: published

name: heater
carry_over: false
clock: {step_minutes: 60, episode_hours: 24, start_hour: 0}
tariff: {billing: flat, penalty_per_kwh: 1, export_share: 1, known_price_hours: 12}
appliances:
  heater:
    kind: heater
    max_kw: 4.9
    settings: 50
    heat_loss_kw_per_c: 0.0778
    time_constant_hours: 25
    efficiency: 1
    setpoint_c: 20
    start_c: [18, 22]
    penalty: 1
observation: thesis
observations:
  thesis: [heater.indoor_c, outdoor_c, hour, heater.setpoint_c, appliances, price]
