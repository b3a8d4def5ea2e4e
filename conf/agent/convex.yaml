# Solves the continuous relaxation, reports it as a bound, and plays the nearest legal settings.
name: convex
replan_hours: 1
time_limit_s: 10
