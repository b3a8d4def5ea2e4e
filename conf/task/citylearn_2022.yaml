# The study behind experiment=citylearn_2022.
name: citylearn_2022
path: null  # the folder that holds phase_1, phase_2 and perhaps phase_3
quick: false  # a short training, and made-up homes unless there is a path
quick_episodes: 3520
agents: [rule, mpc, bptt]
entry: bptt  # whose actions are written
