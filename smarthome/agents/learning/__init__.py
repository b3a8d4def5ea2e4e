"""Agents that train neural networks."""
