# Train the agent if it learns, then evaluate it.
name: train
