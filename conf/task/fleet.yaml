# Draw homes from ranges; compare scratch, one benchmark home, a daisy chain and one policy for all.
name: fleet
quick: false
quick_step_minutes: 60
homes: 10  # trained one by one in each way; 0 leaves that out
homes_seed: 0
default_trials: 1  # seeds in each home, when seeds is left at 1
default_probes: 5  # points on a learning curve, when train.probes is left at 0
harm_pct: 1  # a transfer that ends this far below scratch did real harm

one_policy:
  homes: 100  # unseen, in which it is scored; 0 leaves it out
  path: null  # a run that holds such a policy already
  rounds: 100  # lessons by the planner, each in a newly drawn home
  days: 8
  updates: 200

# Changes the `ranges` of the home's file: env -> appliance -> parameter -> its two ends. Positive
# numbers are drawn evenly in their logarithm, and lists evenly along the line between the two.
ranges: {}
