"""A battery policy that is trained by back-propagation through time."""
