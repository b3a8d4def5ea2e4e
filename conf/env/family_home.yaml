# A family of four in a well-insulated house at 42° north, through a year. Every value is assumed.
# Penalties are in cents, so that a return reads as money.
defaults:
  - override /weights@_global_.weights: constant
  - override /prices@_global_.prices: synthetic
  - override /weather@_global_.weather: synthetic

name: family_home
clock: {step_minutes: 30}
tariff:
  billing: net
  import_fee_cents_per_kwh: 8
  export_share: 0.8
  demand_charges: [{cents_per_kw: 600}]  # on each month's highest import
  limit_kw: 14
zones:
  house:
    heat_loss_kw_per_c: 0.18
    time_constant_hours: 40
    sun_aperture_m2: 3
    gains_kw: 0.4
# Over the limit, the last listed is turned down first.
appliances:
  household:
    kind: fixed_load
    hourly_kw: [0.3, 0.25, 0.25, 0.25, 0.25, 0.3, 0.6, 0.9, 0.6, 0.4, 0.35, 0.35,
                0.45, 0.4, 0.35, 0.45, 0.7, 1.3, 1.5, 1.1, 0.9, 0.8, 0.6, 0.4]
  solar:
    kind: solar_panels
    peak_kw: 7
    tilt_deg: 30
    azimuth_deg: 180
  heat_pump:
    kind: heat_pump
    zone: house
    max_kw: 4
    efficiency: 3.5
    efficiency_per_c: 0.08
    reversible: true
    setpoint_c: 20.5  # it cools from 4 °C above this
    schedule: [{start_hour: 23, end_hour: 6, min_c: 18}]
    penalty: 50  # an hour at 1 °C outside the band
  water_heater:
    kind: water_heater
    power_kw: 3
    volume_litres: 200
    hourly_litres: [0, 0, 0, 0, 0, 0, 25, 30, 5, 0, 0, 0,
                    5, 5, 0, 0, 0, 5, 15, 20, 20, 15, 5, 0]
    start_share: 0.9
    penalty: 200  # for each kWh of hot water that is missing (17 litres)
  dishwasher:
    kind: uninterruptible_load
    profile_kw: [1.4, 0.2, 1.0]
    minutes_per_value: 30
    window: {start_hour: 0, end_hour: 7}
    penalty: 100  # for each step that is missing
  washer_dryer:
    kind: uninterruptible_load
    profile_kw: [1.2, 0.3, 1.5, 1.5]
    minutes_per_value: 30
    window: {start_hour: 9, end_hour: 19}
    penalty: 100
  dehumidifier:
    kind: interruptible_load
    power_kw: 0.5
    duration_minutes: 180
    window: {start_hour: 9, end_hour: 22}
    penalty: 25
  car:
    kind: ev_charger
    max_kw: 7.2
    min_kw: 1.4
    charge_efficiency: 0.9
    capacity_kwh: 60
    target_kwh: 48
    start_kwh: 48
    days_at_home: weekends
    departure_hour: {mean: 7.5, deviation: 0.5, low: 6, high: 9}
    arrival_hour: {mean: 17.5, deviation: 1, low: 15, high: 21}
    arrival_share: {mean: 0.8, deviation: 0.065, low: 0.6, high: 0.96}  # a trip takes about 12 kWh
    penalty: 100  # times the square of the kWh missing as it leaves
  battery:
    kind: battery
    capacity_kwh: 10
    min_kwh: 1
    start_kwh: 1
    charge_kw: 3
    discharge_kw: 3
    charge_efficiency: 0.95
    discharge_efficiency: 0.95
    wear_cents_per_kwh: 2

prices:
  synthetic:
    # The same days as the weather, at the energy price of a household's dynamic tariff.
    first_day: "2019-01-01"
    days: 365
    mean_cents_per_kwh: 10.0
weather:
  synthetic:
    # Daily means run from about -3 °C in January to 25 °C in July.
    first_day: "2019-01-01"
    days: 365
    mean_c: 11.0
    seasonal_swing_c: 28.0
    daily_swing_c: 7.0
    day_spread_c: 4.0
    cloudiness: 0.35
# How the homes of a fleet differ from this one.
ranges:
  heat_pump:
    heat_loss_kw_per_c: [0.12, 0.25]
    setpoint_c: [19, 22]
  car:
    max_kw: [3.6, 11]
  battery:
    capacity_kwh: [5, 15]
agents:
  mpc:
    decomposition:
      # Its loads are known, so more plans and scenarios gain under 0.5%. Measured loads want both.
      replan_hours: 8
      scenarios: 4
    program:
      replan_hours: 2  # prices are known 12 hours ahead, and the car's moves prompt a new plan
      pieces: 16  # with 8, the car's last 0.4 kWh would look worthless
