"""`python -m ge` is the `ge` command."""

from ge.cli.main import main

main()
