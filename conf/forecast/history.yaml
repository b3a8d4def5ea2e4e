# Load, sun, weather and unpublished prices are learned from their past alone.
name: history
day_ahead_hour: 13  # local time at which the next day's prices come out
