# The same 24 prices every day: prices.cents_per_kwh=[...].
name: hourly
cents_per_kwh: ???
