"""The host engine's part of each collective: which bytes go to which rank."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ge.distributed.current import the_world
from ge.error import GeError, InputError, ShapeError

if TYPE_CHECKING:
    from ge._base.types import Array, DType

_COLLECTIVES = "collectives"  # one channel, so that any difference in their order shows


class Move:
    """`details["move"]` names one of its methods."""

    def __init__(self, details: Mapping[str, Any]) -> None:
        self.details = details

    def __call__(self, arrays: list[Array], wanted: Sequence[Any]) -> list[Array]:
        ((shape, dtype),), group = wanted, self.details["group"]
        self.world = the_world()  # the options may have come since the model was loaded
        with self.world.lock:
            self.members = self.world.members(group)
            self.own, count = self.members.index(self.world.rank), len(self.members)
            if self.details.get("rank_size", count) != count:
                size = self.details["rank_size"]
                raise InputError(f'rank_size is {size}, but group "{group}" has {count} ranks')
            for rank in filter(None, map(self.details.get, ("root", "peer"))):
                if rank not in range(count):
                    raise InputError(f'group "{group}" has {count} ranks, so no rank {rank}')
            return [getattr(self, self.details["move"])(shape, dtype, *arrays)]

    def _exchange(self, x: Array, parts: Sequence[Array], has_shape: bool = True) -> list[Array]:
        """Each member gets its part, even an empty one: the headers show that all are in step."""
        settings = "".join(f", {key} {value}" for key, value in sorted(self.details.items()))
        header = f"{x.dtype}{list(x.shape) if has_shape else ''}{settings} {list(self.members)}"
        before = self.world.sends
        for rank, part in zip(self.members, parts, strict=True):
            self.world.send(rank, _COLLECTIVES, header, part)
        messages = [self.world.receive(rank, _COLLECTIVES) for rank in self.members]
        self.world.finish_sending(before)
        for rank, (theirs, _) in zip(self.members, messages, strict=True):
            if theirs != header:
                sides = f"rank {self.world.rank} has {header}\n  rank {rank} has {theirs}"
                raise GeError(f"the ranks are at different collectives\n  {sides}")
        return [content.view(x.dtype) for _, content in messages]

    def scatter(self, shape: Sequence[int], dtype: DType, x: Array) -> Array:
        """A row from each rank. Zeros fill the last blocks, and `gather` cuts them off again."""
        count = len(self.members)
        flat, length = x.reshape(-1), -(-x.size // count)
        blocks = np.zeros((count, length), dtype)
        parts = [flat[n * length : (n + 1) * length] for n in range(count)]
        for block, part in zip(blocks, self._exchange(x, parts), strict=True):
            block[: len(part)] = part
        return blocks if -1 in shape else blocks.reshape(shape)

    def gather(self, shape: Sequence[int], dtype: DType, x: Array) -> Array:
        root, nothing = self.details.get("root"), np.empty(0, dtype)
        parts = [x if root in (None, n) else nothing for n in range(len(self.members))]
        joined = np.concatenate(self._exchange(x, parts))
        if root not in (None, self.own):
            return np.zeros(shape, dtype)
        return joined[: math.prod(shape)].reshape(shape)

    def broadcast(self, shape: Sequence[int], dtype: DType, x: Array) -> Array:
        root = self.details["root"]
        parts = [x if root == self.own else np.empty(0, dtype)] * len(self.members)
        return np.reshape(self._exchange(x, parts)[root], shape)

    def swap(self, shape: Sequence[int], dtype: DType, x: Array) -> Array:
        if x.size % (count := len(self.members)):
            raise ShapeError(f"{x.size} elements do not divide among {count} ranks")
        return np.concatenate(self._exchange(x, np.split(x.reshape(-1), count))).reshape(shape)

    def swap_unevenly(self, shape: Sequence[int], dtype: DType, x: Array, *places: Array) -> Array:
        if any(each.size != len(self.members) or (each < 0).any() for each in places):
            raise InputError(
                f"counts and displacements need {len(self.members)} entries of at least 0, "
                f"not {[each.tolist() for each in places]}"
            )
        counts, starts, due, offsets = (each.reshape(-1).tolist() for each in places)
        if any(n and start + n > x.size for start, n in zip(starts, counts, strict=True)):
            raise InputError(f"blocks of {counts} at {starts} do not lie within {x.size} elements")
        spans = sorted((start, start + n) for start, n in zip(offsets, due, strict=True) if n)
        if any(end > start for (_, end), (start, _) in itertools.pairwise(spans)):
            raise InputError(f"blocks of {due} at {offsets} overlap")
        parts = [x.reshape(-1)[start:][:n] for start, n in zip(starts, counts, strict=True)]
        arrived = self._exchange(x, parts, has_shape=False)
        if list(map(len, arrived)) != due:
            raise InputError(f"recv_counts is {due}, but the ranks send {list(map(len, arrived))}")
        result = np.zeros(spans[-1][1] if spans else 0, dtype)
        for start, part in zip(offsets, arrived, strict=True):
            result[start : start + len(part)] = part
        return result

    @property
    def _route(self) -> tuple[int, str]:
        return self.members[self.details["peer"]], f"{self.details['tag']} {self.details['group']}"

    def send(self, shape: Sequence[int], dtype: DType, x: Array) -> Array:
        self.world.finish_sending(self.world.sends)  # frees the copies of those that are done
        self.world.send(*self._route, [x.dtype.name, x.shape], x.copy())
        return np.empty(shape, dtype)

    def receive(self, shape: Sequence[int], dtype: DType) -> Array:
        (name, sizes), content = self.world.receive(*self._route)
        if name != dtype.name:
            raise InputError(f"it receives {dtype}, but {name} was sent")
        return content.view(dtype).reshape(sizes)
