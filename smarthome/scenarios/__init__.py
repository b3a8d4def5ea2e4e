"""Days, spans and forecasters."""
