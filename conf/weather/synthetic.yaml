# Seeded temperature and sunshine, like a July in Chicago unless told otherwise
name: synthetic
seed: 0
first_day: "2019-06-01"
days: 120
mean_c: 24.1
daily_swing_c: 9.0  # from dawn to afternoon, on an average day
seasonal_swing_c: 0.0  # from midwinter to midsummer; with it, mean_c is the year's
day_spread_c: 3.0  # standard deviation of the daily mean
latitude_deg: 42.0  # with the date, sets the sun's height
cloudiness: 0.25  # mean share of the sun that cloud takes
