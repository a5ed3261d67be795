"""GE's questions about a graph that need no session."""

from ge.utils.ge_utils import GeUtils

__all__ = ["GeUtils"]
