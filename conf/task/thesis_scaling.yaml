# The study behind experiment=thesis_scaling.
name: thesis_scaling
quick: false
quick_size: {seeds: 2, steps: 100}
sizes: [2, 4, 6, 8, 10, 12, 14, 16, 18, 20]  # of agents, and then of objectives
joint_sizes: [2, 4, 6, 8, 10, 12]  # appliances under centralized_dqn
other_size: 2  # objectives while the agents vary, and agents while the objectives do
actions: 2
steps: 2000
steps_in_turn: 100
linear_ratio: 1.25  # a time this far above the fitted line still counts as linear
