# The study behind experiment=thesis_ch4.
name: thesis_ch4
quick: false  # the full size takes seconds too
heater_importance: 100
utility_tolerance: 0.01  # this near its minimum, a utility sits on it
