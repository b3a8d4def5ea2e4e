# Train from scratch and with transfer=..., and report jumpstart, final gain and time to threshold.
name: transfer_study
quick: false
default_trials: 5  # when seeds is left at 1
default_probes: 20  # points on a learning curve, when train.probes is left at 0
