# A battery policy for a home or a district, trained by back-propagation through time.
name: bptt
default_episodes: null  # null: worked out from the home
hidden: 64
homes: 176  # windows in an update
learning_rate: 0.01
weight_decay: 0.2
