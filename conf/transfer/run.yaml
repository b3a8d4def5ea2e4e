# Start from a saved run: transfer.path=DIR.
name: run
path: ???
grow: false
