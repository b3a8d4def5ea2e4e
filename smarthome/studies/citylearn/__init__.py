"""The CityLearn Challenge 2022."""
