"""`atc`, GE's command for building offline models. `python -m ge.pyatc` runs it."""

import sys

from ge._tools.atc.command import main

__all__ = ["main"]

if __name__ == "__main__":
    sys.exit(main())
