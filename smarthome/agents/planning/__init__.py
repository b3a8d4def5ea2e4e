"""Agents that optimise over a model of the home."""
