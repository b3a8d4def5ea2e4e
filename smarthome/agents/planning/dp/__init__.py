"""Dynamic programming on the tables that each appliance's `step` gives."""
