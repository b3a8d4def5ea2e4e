default_episodes: 20000
discount: 0.98
twins: 4
batch_size: 512
value_scale: 30
entropy_bonus: 0.003
