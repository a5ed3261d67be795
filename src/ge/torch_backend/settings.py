"""The `options` of `torch.compile`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch

from ge import _api
from ge._runtime.model import Model
from ge.es import GraphBuilder
from ge.graph import Graph
from ge.graph.checks import expect


@dataclass(frozen=True)
class Settings:
    strict: bool
    freeze: bool
    device: str | None
    threads: int | None
    options: dict[str, Any]  # those of `ge.compile`

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Settings:
        rest = dict(given)
        strict, freeze = (expect(rest.pop(key, False), bool, key) for key in ("strict", "freeze"))
        return cls(strict, freeze, rest.pop("device", None), rest.pop("threads", None), rest)

    def device_for(self, place: torch.device) -> str:
        """The device of GE that computes with tensors which PyTorch keeps in `place`."""
        return self.device or place.type

    def host_for(self, place: torch.device) -> torch.device:
        """Where such tensors must lie for the model to read them."""
        return place if self.device_for(place) == place.type else torch.device("cpu")

    def check(self, place: torch.device) -> None:
        """Raise what `ge.compile` has against the device or the options themselves."""
        builder = GraphBuilder()
        self.compile(builder.build_and_reset([-builder.create_input(0, shape=[1])]), place)

    def compile(self, graph: Graph, place: torch.device) -> Model:
        threads = torch.get_num_threads() if self.threads is None else self.threads
        # A model belongs to the GPU that is current when it is compiled. -1 selects none.
        with torch.cuda.device(place if place.type == "cuda" else -1):
            return _api.compile(graph, None, threads, self.device_for(place), self.options)
