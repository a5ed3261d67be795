"""Running a command line, and reporting as GE does: a code for each error, and a last line."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Sequence

from ge._tools.atc.usage import USAGE
from ge._tools.cli.text import plain_warnings
from ge.error import GeError

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run `atc` with these arguments, or those of the process. Gives the exit status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if {"--help", "-help", "-h"}.intersection(arguments):
        print(USAGE)
        return 0
    try:
        with plain_warnings():
            from ge._tools.atc.modes import run  # imported late, so that --help is quick

            run(arguments)
    except KeyboardInterrupt:
        return _failed("interrupted", _INTERRUPTED)
    except GeError as error:
        return _failed(str(error))
    except Exception as error:
        if "--log=debug" in arguments:
            traceback.print_exc()
        return _failed(f"E19999: internal error (--log=debug shows where): {error!r}")
    print("ATC run success")
    return 0


def _failed(message: str, status: int = 1) -> int:
    print("ATC run failed", flush=True)
    print(message, file=sys.stderr)
    return status
