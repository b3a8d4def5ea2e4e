"""One published or public result each, with its claims and plots."""
