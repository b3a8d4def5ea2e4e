"""Price, weather, load and solar series: readers and generators."""
