# Prices are known 12 hours ahead and the car's moves prompt a new plan, so a plan can be kept.
program:
  replan_hours: 2
