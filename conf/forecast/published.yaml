# The published models' knowledge: true weather, and prices as they are released.
name: published
day_ahead_hour: 13  # local time at which the next day's prices come out
