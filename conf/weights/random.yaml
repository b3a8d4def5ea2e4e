# Drawn afresh for each episode.
name: random
