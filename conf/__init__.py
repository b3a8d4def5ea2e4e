"""The Hydra config groups, installed as `smarthome.conf`."""
