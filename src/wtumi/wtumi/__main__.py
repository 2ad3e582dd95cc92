"""The entry point of `python -m wtumi`."""

import sys

from wtumi.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
