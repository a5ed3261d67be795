"""Every operator function, under the name of GE's `nn` package."""

from ge.es.all import *  # noqa: F403
