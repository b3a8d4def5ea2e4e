"""Timers and a load limiter: what a careful owner can set up without an optimiser."""
