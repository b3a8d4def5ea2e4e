# The study behind experiment=nrel_efficacy.
name: nrel_efficacy
quick: false
quick_step_minutes: 60
default_trials: 5  # when seeds is left at 1
default_probes: 8  # points on a learning curve, when train.probes is left at 0
matches_pct: 1  # the most above MPC that counts as matching it; the paper's gap is 0.3
