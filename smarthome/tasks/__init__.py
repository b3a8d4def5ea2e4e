"""What a command can do. Tasks wire the other layers together."""
