"""`python -m ge` is the `ge` command."""

from ge._tools.cli.main import main

main()
