# The home of the solar home control bench (Pierre Haessig), which experiment=solar_home scores.
# docs/benchmarks.md says where its data comes from.
defaults:
  - override /weights@_global_.weights: constant
  - override /prices@_global_.prices: none

name: solar_home
clock: {step_minutes: 30}
# The file has 48 rows on every day, and the bench takes them as they stand.
timezone: "+10:00"
tariff:
  currency: EUR
  rates:
    - {name: night, cents_per_kwh: 10, when: [{start_hour: 0, end_hour: 6}]}
    - {name: day, cents_per_kwh: 20}
  limit_kw: 3
  export_limit_kw: 0
appliances:
  household:
    kind: fixed_load
    file: {path: data_2011-2012.csv, column: GC, unit: kW, timezone: "+10:00"}
  solar:
    kind: solar_panels
    scale: 3.8461538461538463  # 4 kW of panels, for the 1.04 that were measured
    file: {path: data_2011-2012.csv, column: GG, unit: kW, timezone: "+10:00"}
  battery:
    kind: battery
    capacity_kwh: 8
    start_kwh: 4
    charge_efficiency: 1
    discharge_efficiency: 1
    # The bench sets no limit. No load or surplus in its year reaches this one.
    charge_kw: 4.5
    discharge_kw: 4.5
