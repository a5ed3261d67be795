"""Building several graphs into one file, in which they share their variables."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from ge._compat.building.settings import Settings
from ge._compat.building.sharing import with_shared_variables
from ge._compat.building.steps import build_offline
from ge._runtime.om.offline import Bundle, OfflineModel
from ge.error import GeError, InputError
from ge.graph import Graph


def build_bundle(
    members: Sequence[tuple[Graph, Mapping[str, str]]],
    base: Settings,
    build: Callable[[Graph, Settings], OfflineModel] = build_offline,
) -> tuple[Bundle, int]:
    """Build each graph with its own options overriding `base`.

    Also returns `external_weight`, on which all of the graphs must agree.
    """
    settings, models = [], []
    for position, (graph, options) in enumerate(members):
        with _naming(position, graph):
            settings.append(Settings.parse(options).over(base))
    if len({each.external_weight for each in settings}) > 1:
        raise InputError("E10047: the graphs of a bundle must have one external_weight")
    for position, graph in enumerate(with_shared_variables([graph for graph, _ in members])):
        with _naming(position, graph):
            models.append(build(graph, settings[position]))
    return Bundle(models), settings[0].external_weight


@contextmanager
def _naming(position: int, graph: Graph) -> Iterator[None]:
    try:
        yield
    except GeError as cause:
        raise type(cause)(f'{cause}\n  in graph {position}, "{graph.name}"') from None
