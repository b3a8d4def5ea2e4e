# One outdoor temperature for each episode, drawn from a range.
name: constant
range_c: [-10, 10]
