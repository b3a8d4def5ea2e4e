"""Ways to give every home of a fleet a controller."""
