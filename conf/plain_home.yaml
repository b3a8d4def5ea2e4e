# The series of a home that picks neither prices nor weather: February to April at 42° north.
prices:
  synthetic: {first_day: "2019-02-01", days: 90, mean_cents_per_kwh: 10.0}
weather:
  synthetic:
    first_day: "2019-02-01"
    days: 90
    mean_c: 3.0
    daily_swing_c: 7.0
    day_spread_c: 4.0
    cloudiness: 0.35
