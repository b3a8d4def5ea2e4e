import sys

from smarthome.cli import main

sys.exit(main())
