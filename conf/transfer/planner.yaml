# Start agent=ppo from a policy that a planner's action values have taught.
name: planner
rounds: 20
days: null  # null, here and below: what suits the home's planner
plays: 2
kept_rounds: 16
updates: null
batch_size: 512
learning_rate: 0.01
softness: 0.03
fine_tune_share: null
