# Fit weights to a household's choices between pairs of days (task.path=FILE), or write the pairs.
name: fit_weights
path: null
decimal: null  # point or comma, where the file leaves it open
sheet: null

# Without a path:
pairs: 50
simulated_households: 0  # with hidden random weights; they answer, and the fit is scored
noise: 0.5  # the scale of their errors of judgement, over the median margin between two days
episodes: 20  # on which each household's regret is measured
