# Five homes behind one feeder, as in the CityLearn Challenge 2022. Their loads, panels and carbon
# are made up here; experiment=citylearn_2022 puts the measured ones in their place.
defaults:
  - override /weights@_global_.weights: constant
  - override /prices@_global_.prices: hourly
  - override /weather@_global_.weather: synthetic

name: citylearn
load_is_measured: false
district:
  billing: together
  homes:
    - {household: {scale: 1.2}}
    - {household: {scale: 1.1}}
    - {household: {scale: 0.8}}
    - {household: {scale: 1.2}, solar: {scale: 1.25}}
    - {household: {scale: 0.9}}
tariff: {export_share: 0, known_price_hours: 24, curtail: false}
# At these prices the objectives weigh as they do in the challenge's score of its first five homes.
grid:
  carbon_hourly_kg_per_kwh: [0.17, 0.17, 0.17, 0.17, 0.17, 0.17, 0.17, 0.16, 0.15, 0.14, 0.14, 0.13,
                             0.13, 0.13, 0.14, 0.14, 0.15, 0.16, 0.17, 0.17, 0.17, 0.17, 0.17, 0.17]
  carbon_cents_per_kg: 180
  ramping_cents_per_kw: 28
  peak_cents_per_kw: 370
appliances:
  household:
    kind: fixed_load
    hourly_kw: [0.8, 0.7, 0.6, 0.6, 0.6, 0.7, 0.9, 1.0, 1.0, 1.0, 1.1, 1.2,
                1.2, 1.2, 1.2, 1.2, 1.3, 1.5, 1.6, 1.6, 1.5, 1.3, 1.1, 0.9]
  solar:
    kind: solar_panels
    peak_kw: 4
  battery:
    kind: citylearn_battery
    capacity_kwh: 6.4
    charge_kw: 5
    discharge_kw: 5

prices:
  hourly:
    cents_per_kwh: [22, 22, 22, 22, 22, 22, 22, 22, 22, 22, 22, 22,
                    22, 22, 22, 54, 54, 54, 54, 54, 22, 22, 22, 22]
