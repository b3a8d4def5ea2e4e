discount: 0.99
gae_lambda: 0.9
value_scale: 100
