"""PyTorch programs as graphs of GE operators."""

from ge.error import UnsupportedError

try:
    from torch.export import ExportedProgram
except ImportError as problem:
    raise UnsupportedError(
        f"PyTorch is needed but cannot be imported ({problem}): pip install 'anyge[torch]'"
    ) from problem

from ge.frontends.torch import operators
from ge.frontends.torch.programs import import_file, import_program

__all__ = ["ExportedProgram", "import_file", "import_program", "operators"]
