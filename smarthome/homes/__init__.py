"""Appliances and the batched simulator."""
