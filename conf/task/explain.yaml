# Each advisor's weighted vote in one decision of a trained policy (source=DIR).
name: explain
episode: 0  # of the evaluation
step: 0
observation: null  # or the values themselves, in place of an episode and a step
