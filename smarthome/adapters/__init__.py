"""Gymnasium and PettingZoo views of a home."""
