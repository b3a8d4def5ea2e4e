direction: maximize  # the mean return on the validation days
n_trials: 20
n_jobs: 2  # trials that are proposed together, and run side by side
max_failure_rate: 1  # a trial whose training diverges is a result too
