"""Every operator function, as GE's `hcom` package. Made by `make generate`."""

from ge.es.all import *  # noqa: F403
