# Start agent=ppo from a policy that the exact planner's action values have taught.
name: planner
rounds: 30
days: 24
plays: 2
kept_rounds: 16
updates: 100
batch_size: 512
learning_rate: 0.005
softness: 0.05
fine_tune_share: 0.02
