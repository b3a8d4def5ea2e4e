"""The training loop, checkpoints, transfer and growth."""
