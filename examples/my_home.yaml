# A flat with a balcony panel and an evening contract. Copy it, edit it, and run:
#   smarthome-run env=examples/my_home.yaml agent=mpc
# docs/homes.md and docs/zones.md explain every key. Penalties are in cents.
clock: {step_minutes: 30}
tariff:
  import_fee_cents_per_kwh: 12
  export_cents_per_kwh: 5
  limit_kw: 7
contracts:
  evening: {start_hour: 17, end_hour: 19, threshold_kwh: 3, penalty: 50}
appliances:
  household:
    kind: fixed_load
    # Or your meter's export: file: {path: meter.csv, column: power, unit: kW}
    hourly_kw: [0.2, 0.2, 0.2, 0.2, 0.2, 0.2, 0.4, 0.6, 0.3, 0.2, 0.2, 0.2,
                0.3, 0.2, 0.2, 0.2, 0.4, 0.8, 0.9, 0.7, 0.6, 0.5, 0.4, 0.3]
  balcony:
    kind: solar_panels
    peak_kw: 0.8  # lying flat; on a railing, add tilt_deg: 90 and azimuth_deg: 180
  heating:
    kind: heat_pump
    max_kw: 1.2
    heat_loss_kw_per_c: 0.08
    time_constant_hours: 50
    setpoint_c: 21
    # A night set-back: schedule: [{start_hour: 23, end_hour: 6, min_c: 18}]
    penalty: 10
  hot_water:
    kind: water_heater
    power_kw: 2
    volume_litres: 120
    hourly_litres: [0, 0, 0, 0, 0, 0, 10, 30, 0, 0, 0, 0,
                    0, 0, 0, 0, 0, 0, 10, 10, 0, 25, 0, 0]
    start_share: 0.9
  dishwasher:
    kind: uninterruptible_load
    profile_kw: [1.4, 0.2, 1.0]
    minutes_per_value: 30
    window: {start_hour: 20, end_hour: 6}
    penalty: 100
