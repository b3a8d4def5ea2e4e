"""Plans any home one appliance at a time, each by dynamic programming against the others' load."""
