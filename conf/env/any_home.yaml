# Every kind of appliance at once. It is no real home: experiment=one_policy draws homes from it.
defaults:
  - family_home
  - _self_

name: any_home
tariff: {limit_kw: null}
zones:
  cabin: {heat_loss_kw_per_c: 0.25, time_constant_hours: 12, gains_kw: 1}
appliances:
  solar: {tilt_deg: 0}  # which spares working out the sun's position
  heating_only:
    {kind: heat_pump, zone: annex, max_kw: 3, heat_loss_kw_per_c: 0.12, time_constant_hours: 40}
  heater:
    {kind: heater, zone: flat, max_kw: 6, heat_loss_kw_per_c: 0.1, time_constant_hours: 30}
  cooler:
    {kind: cooler, zone: loft, max_kw: 2, heat_loss_kw_per_c: 0.2, time_constant_hours: 20}
  air_conditioner: {kind: air_conditioner, zone: cabin, power_kw: 2, band_f: [69, 77]}
  pump: {kind: interruptible_load, power_kw: 1.2, duration_minutes: 240, penalty: 50}
weather:
  # Harder winters and summers, in which a small heat pump has to get ahead.
  synthetic: {mean_c: 9.0, seasonal_swing_c: 34.0, day_spread_c: 5.0}
ranges:
  heat_pump:
    heat_loss_kw_per_c: [0.07, 0.25]
    time_constant_hours: [20, 70]
    max_kw: [2.5, 6]
    penalty: [8, 80]
  heating_only:
    heat_loss_kw_per_c: [0.06, 0.2]
    time_constant_hours: [20, 70]
    max_kw: [1.5, 5]
    penalty: [8, 80]
  heater:
    heat_loss_kw_per_c: [0.05, 0.18]
    penalty: [8, 80]
  cooler:
    heat_loss_kw_per_c: [0.1, 0.3]
    penalty: [8, 80]
  water_heater:
    power_kw: [1.5, 4.5]
    volume_litres: [120, 320]
    hourly_litres:
      - [0, 0, 0, 0, 0, 0, 40, 40, 10, 0, 0, 0, 5, 5, 0, 0, 0, 5, 10, 10, 10, 10, 5, 0]
      - [0, 0, 0, 0, 0, 0, 5, 15, 10, 5, 0, 0, 5, 5, 0, 0, 5, 10, 20, 25, 25, 25, 10, 0]
  dehumidifier:
    power_kw: [0.3, 2]
  car:
    max_kw: [3, 11]
    target_kwh: [42, 60]
  battery:
    capacity_kwh: [4, 16]
    charge_kw: [2, 6]
    discharge_kw: [2, 6]
    wear_cents_per_kwh: [0, 4]
    discharge_efficiency: [0.88, 0.98]
