import sys

# A spawned process cannot import functions from here, so they have a module of their own.
from benchmarks.runner import main

sys.exit(main(sys.argv[1:]))
