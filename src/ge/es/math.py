"""Every operator function, as GE's `math` package. Made by `make generate`."""

from ge.es.all import *  # noqa: F403
