# The study behind experiment=thesis_ch5.
name: thesis_ch5
quick: false
quick_size: {seeds: 2, train_episodes: 6, eval_episodes: 7}

# The thesis states its claims in words. These numbers make tests of them.
least_dip_c: 0.3
tracking_after_hour: 6
most_tracking_error_c: 0.3
most_idle_kwh: 0.5
settled_from_hour: 12
settled_c: [19, 20]
