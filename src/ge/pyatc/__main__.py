"""`python -m ge.pyatc` is the `atc` command."""

import sys

from ge.pyatc import main

sys.exit(main())
