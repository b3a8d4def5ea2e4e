"""The solar home control bench."""
