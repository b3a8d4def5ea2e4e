"""Run folders, checkpoints, statistics, plots and reports."""
