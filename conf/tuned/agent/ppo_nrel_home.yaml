default_episodes: 6400
discount: 1
gae_lambda: 0.95
variety: {level_spread: 0.25, spikes: 1.5, outdoor_spread_c: 1.5}
