# The home of benchmarks/emhass.py. The two loads have EMHASS's default powers.
clock: {step_minutes: 30, episode_hours: 24}
tariff: {import_fee_cents_per_kwh: 8, export_share: 0.8, curtail: false}
carry_over: false
appliances:
  household:
    kind: fixed_load
    hourly_kw: [0.3, 0.25, 0.25, 0.25, 0.25, 0.3, 0.6, 0.9, 0.6, 0.4, 0.35, 0.35,
                0.45, 0.4, 0.35, 0.45, 0.7, 1.3, 1.5, 1.1, 0.9, 0.8, 0.6, 0.4]
  solar: {kind: solar_panels, peak_kw: 5}
  pool_pump: {kind: interruptible_load, power_kw: 0.75, duration_minutes: 360, penalty: 1000}
  boiler: {kind: interruptible_load, power_kw: 3, duration_minutes: 240, penalty: 1000}
  battery:
    kind: battery
    capacity_kwh: 10
    min_kwh: 1
    start_kwh: 5
    charge_kw: 3
    discharge_kw: 3
    charge_efficiency: 0.95
    discharge_efficiency: 0.95
    reserve_share: 1
    penalty: 1000
