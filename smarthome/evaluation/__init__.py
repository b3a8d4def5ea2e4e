"""Playing, scoring and statistics."""
