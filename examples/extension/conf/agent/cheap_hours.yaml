# Runs everything in the cheapest hours.
name: cheap_hours
share: 0.35
