name: reinforce
default_episodes: 6400
learning_rate: 0.01
discount: 0.9
