"""Fits a thermal zone, and the efficiency of what heats it, to a log of measurements."""
