# The study behind experiment=thesis_ch6.
name: thesis_ch6
quick: false
quick_size: {seeds: 2, train_episodes: 4, eval_episodes: 8}
random_weight_episodes: 1000
running_mean_episodes: 30

# The thesis states its claims in words. These numbers make tests of them.
comparable_pct: 10  # also the most that counts as slightly worse
full_charge_pct: 98  # short of full by less than half of the smallest step of charging
about_20_pct: [10, 30]
about_94_pct: [92, 96]
little_comfort_weight: 0.167  # half of a random weight's mean
