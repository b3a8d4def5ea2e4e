# Seeded real-time and day-ahead prices, with spikes and negative prices
name: synthetic
seed: 0
first_day: "2019-06-01"
days: 120
mean_cents_per_kwh: 3.3  # of the day-ahead price
day_spread: 0.15  # standard deviation of the logarithm of a day's level
real_time_spread: 0.36  # standard deviation of log(real-time / day-ahead), spikes apart
spikes_per_day: 4.3  # most, but not all, pass 10 cents
negative_dips_per_day: 0.2
