"""The figures and claims of the thesis on multi-advisor deep reinforcement learning."""
