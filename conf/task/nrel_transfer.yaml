# The study behind experiment=nrel_transfer.
name: nrel_transfer
quick: false
quick_step_minutes: 60
default_trials: 5  # when seeds is left at 1
default_probes: 8  # points on a learning curve, when train.probes is left at 0
source_budgets: 4  # the benchmark home trains this many times as long as each arm
fast_pct: 15  # the most of the training that counts as fast: half of the paper's 30.6 for case 11
