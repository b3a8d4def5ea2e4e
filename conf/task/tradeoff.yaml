# Cost against comfort from one trained policy (source=DIR), beside the exact front.
name: tradeoff
against: comfort  # or any other objective, such as carbon
points: 15
widest_ratio: 30  # a weight runs from 1/30 of the others to 30 times them
episodes: 40  # for each point
