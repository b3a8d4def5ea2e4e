# The same days as the weather, at the energy price of a household's dynamic tariff.
first_day: "2019-02-01"
days: 90
mean_cents_per_kwh: 10.0
