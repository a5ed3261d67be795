"""GE's way to run graphs: add them to a session under numbers, and feed them tensors."""

from ge.error import GeError
from ge.session.session import Session

__all__ = ["GeError", "Session"]
