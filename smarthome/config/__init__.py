"""Hydra composition, validation and the registries."""
