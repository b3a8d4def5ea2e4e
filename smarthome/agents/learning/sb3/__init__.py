"""Stable-Baselines3's PPO, DQN and SAC as a learner."""
