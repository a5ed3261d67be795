import sys

from ais_bench.command import main

sys.exit(main())
