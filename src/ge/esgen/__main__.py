"""`python -m ge.esgen FILE` writes the functions of the built-in operators."""

import sys
from pathlib import Path

from ge.esgen.python import python_module
from ge.ops import DEFINITIONS

if __name__ == "__main__":
    source = python_module(definition.prototype for definition in DEFINITIONS.values())
    Path(sys.argv[1]).write_text(source, encoding="utf-8")
