# Assumed: fitted to the thesis's "utilities between 60 and 70, cost about 72".
cents_per_kwh: [
  0.6, 0.6, 0.6, 0.6, 0.6, 0.6, 0.6, 0.6, 1.5, 1.5, 1.5, 1.5,
  4.0, 4.0, 4.0, 4.0, 4.0, 4.0, 4.0, 4.0, 4.0, 4.0, 0.6, 0.6,
]
