"""Every operator function, as GE's `nn` package. Made by `make generate`."""

from ge.es.all import *  # noqa: F403
