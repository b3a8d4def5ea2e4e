# No smart control: thermostats, and charging at once.
name: rule
