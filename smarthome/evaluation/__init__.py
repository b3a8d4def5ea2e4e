"""Plays an agent through episodes and scores it."""
