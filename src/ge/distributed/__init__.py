"""Processes that a script or `mpiexec` starts, and the groups of them that Hcom operators name."""

from __future__ import annotations

from collections.abc import Sequence

from ge.distributed.current import the_world
from ge.distributed.world import WORLD_GROUP

__all__ = ["WORLD_GROUP", "create_group", "destroy_group", "get_rank_id", "get_rank_size"]


def get_rank_id(group: str = WORLD_GROUP) -> int:
    """This process's position in the group."""
    world = the_world()
    return world.members(group).index(world.rank)


def get_rank_size(group: str = WORLD_GROUP) -> int:
    return len(the_world().members(group))


def create_group(group: str, rank_ids: Sequence[int]) -> None:
    """Name some ranks of the world, in the order of their ranks in the group.

    It waits for nobody. Ranks that have no member in common may use one name for their own groups.
    """
    the_world().add_group(group, rank_ids)


def destroy_group(group: str) -> None:
    the_world().remove_group(group)
