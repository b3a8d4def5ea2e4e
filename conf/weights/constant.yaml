# The same weights at every step.
name: constant
objectives: {comfort: 1, energy: 1, contract: 1, peak: 1}
appliances: {}
