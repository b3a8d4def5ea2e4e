"""An experiment runner for home energy control."""
