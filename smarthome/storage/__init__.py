"""Run folders, format versions and migrations."""
