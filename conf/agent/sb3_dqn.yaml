# agent=sb3 with DQN, under a name of its own for comparisons.
defaults: [sb3, _self_]
algorithm: dqn
