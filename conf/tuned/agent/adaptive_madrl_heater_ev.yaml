# The observation does not tell the day, and one midnight in three ends the episode.
day_end_discount: 0.72
