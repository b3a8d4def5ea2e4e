"""Tariffs as utilities write them, and the meter that bills them."""
