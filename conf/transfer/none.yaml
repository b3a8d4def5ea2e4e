# Train from scratch.
name: none
