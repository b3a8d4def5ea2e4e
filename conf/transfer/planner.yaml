# Start agent=ppo from a policy that the exact planner's action values have taught.
name: planner
rounds: 20
days: 48
plays: 2
kept_rounds: 16
updates: 700
batch_size: 512
learning_rate: 0.01
softness: 0.03
fine_tune_share: 0.15
