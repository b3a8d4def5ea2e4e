default_episodes: 40000
discount: 0.9
gae_lambda: 0.5
value_scale: 1
batch_size: 256
entropy_bonus: 0.05  # 50 settings, of which neighbours differ little
