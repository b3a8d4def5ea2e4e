"""Reads series from the files that people have."""
