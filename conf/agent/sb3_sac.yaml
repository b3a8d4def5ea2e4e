# agent=sb3 with SAC, under a name of its own for comparisons.
defaults: [sb3, _self_]
algorithm: sac
