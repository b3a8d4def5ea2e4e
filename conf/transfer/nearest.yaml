# Start from the run whose home is most like this one: transfer.library=DIR.
name: nearest
library: ???
