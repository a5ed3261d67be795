"""Every operator function, under the name of GE's `math` package."""

from ge.es.all import *  # noqa: F403
