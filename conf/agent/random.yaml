# Uniformly random legal settings.
name: random
