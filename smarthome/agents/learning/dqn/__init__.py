"""The Q-learner behind `madrl`, `adaptive_madrl` and the two DQN baselines."""
