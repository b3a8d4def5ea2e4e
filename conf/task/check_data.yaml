# Show how the price, weather, load and solar series are understood, with a plot.
name: check_data
