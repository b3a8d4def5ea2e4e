"""Launching, jobs, sweeps and resume."""
