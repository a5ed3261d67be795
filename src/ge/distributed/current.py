"""The world of this process."""

from __future__ import annotations

import threading
from functools import cache

from ge.distributed import launch
from ge.distributed.over_mpi import MpiWorld
from ge.distributed.over_sockets import SocketWorld
from ge.distributed.world import World

_creating = threading.Lock()
_mpi_world = cache(MpiWorld)
_socket_worlds: dict[tuple[object, ...], SocketWorld] = {}


def the_world() -> World:
    with _creating:
        if job := launch.local_job():
            if (key := (job.table, job.size, job.rank)) not in _socket_worlds:
                _socket_worlds[key] = SocketWorld(job)
            world: World = _socket_worlds[key]
            if job.size > 1:
                return world
        # A rank stays one when `ge_finalize` forgets the options that made it.
        elif not launch.stated_job() and (met := [x for x in _socket_worlds.values() if x.stem]):
            return met[-1]
        else:
            world = _mpi_world()
    launch.expect_world(world.rank, world.size)
    return world
