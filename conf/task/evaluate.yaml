# Score a saved run (source=DIR), under other weights, days or data if asked.
name: evaluate
