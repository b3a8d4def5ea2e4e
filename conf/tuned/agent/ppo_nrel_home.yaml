default_episodes: 5000
discount: 1
variety: {level_spread: 0.25, spikes: 1.5, outdoor_spread_c: 1.5}
