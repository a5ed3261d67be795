"""What a process was told of its job: by GE's rank table, by variables, or by a launcher.

MPI takes a process that its own launcher did not start for a world of one. A collective would then
give each rank its own data back, so every sign of a job must agree with the world that is used.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from ge._base.json_text import Maybe, expect_form, parse_json
from ge.error import FileError, GeError, InputError, UnsupportedError

# Each as GE's option, and then the variables that its scripts set.
_TABLE = "ge.exec.rankTableFile", "RANK_TABLE_FILE"
_RANK = "ge.exec.rankId", "RANK_ID"
_DEVICE = "ge.exec.deviceId", "DEVICE_ID", "ASCEND_DEVICE_ID"
_SIZE = ("RANK_SIZE",)
# As GE's scripts, torchrun, Open MPI, MPICH and Slurm's srun give the number of ranks.
_SIZE_VARIABLES = (
    "RANK_SIZE", "WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS",
)  # fmt: skip
_MPI_VARIABLES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "PMI_RANK", "PMIX_RANK")
_TABLE_FORM = {"status": Maybe(str), "server_list": [{"device": [{"rank_id": object}]}]}
_HINT = (
    "\n  hint: give each rank a rank table and its RANK_ID, "
    "or start them with the mpiexec of the MPI that mpi4py uses"
)

options: dict[str, str] = {}
"""Those of GE's options that describe the job. They hold for the whole process."""


class Job(NamedTuple):
    size: int
    rank: int | None
    source: str  # of the size, for messages
    table: str = ""  # its real path
    servers: int = 1


class _Said(NamedTuple):
    source: str
    text: str

    @property
    def number(self) -> int:
        if not (self.text.isascii() and self.text.isdecimal() and len(self.text) < 10):
            raise InputError(f"{self.source} must be a whole number, not {self.text!r}")
        return int(self.text)


def record_options(given: Mapping[str, str]) -> None:
    """`given` has an option under atc's flag, if there is one."""
    flags = {_TABLE[0]: _TABLE[0], _RANK[0]: _RANK[0], _DEVICE[0]: "device_id"}
    options.update({key: given[flag] for key, flag in flags.items() if flag in given})
    _job.cache_clear()


def _first(names: tuple[str, ...]) -> _Said | None:
    texts = (_Said(name, (options.get(name) or os.getenv(name) or "").strip()) for name in names)
    return next((each for each in texts if each.text), None)


def stated_job() -> Job | None:
    return _job(*map(_first, (_TABLE, _RANK, _DEVICE, _SIZE)))


def is_under_mpi() -> bool:
    return any(map(os.getenv, _MPI_VARIABLES))


def local_job() -> Job | None:
    """The stated job, if its ranks are to find each other without MPI."""
    job = None if is_under_mpi() else stated_job()
    return job if job and job.rank is not None else None


def local_ranks() -> int:
    """How many ranks of such a job share this host."""
    with suppress(GeError):  # the first collective reports it
        if job := local_job():
            return job.size
    return 1


@lru_cache(maxsize=1)
def _job(
    table: _Said | None, rank: _Said | None, device: _Said | None, size: _Said | None
) -> Job | None:
    if table:
        job = _read_table(table.text, None if rank else device)
    elif size:
        job = Job(size.number, None, size.source)
    else:
        return None
    if rank and rank.number >= job.size:
        raise InputError(f"{rank.source} is {rank.text}, but {job.source} gives {job.size} ranks")
    if size and size.number != job.size and not is_under_mpi():
        raise InputError(f"{size.source} is {size.text}, but {job.source} gives {job.size} ranks")
    return job._replace(rank=rank.number if rank else 0 if job.size == 1 else job.rank)


def _read_table(name: str, device: _Said | None) -> Job:
    """The rank is that of `device`, if just one server has it."""

    def field(entry: Mapping[str, Any], key: str) -> _Said:
        return _Said(f'"{key}"', str(entry.get(key)).strip())

    path = Path(name).expanduser()
    try:
        table = expect_form(parse_json(path.read_bytes()), _TABLE_FORM)
        if table.get("status") not in (None, "completed"):
            raise ValueError(f'its status is "{table["status"]}", not "completed"')
        entries = [entry for server in table["server_list"] for entry in server["device"]]
        ranks = [field(entry, "rank_id").number for entry in entries]
        if not ranks or sorted(ranks) != list(range(len(ranks))):
            raise ValueError(f"its rank ids must run from 0, each once, but are {ranks!s:.200}")
    except (OSError, ValueError, InputError) as problem:
        raise FileError(f"cannot read the rank table {name}: {problem}") from None
    pairs = zip(ranks, entries, strict=True)
    own = [rank for rank, x in pairs if device and field(x, "device_id").text == device.text]
    rank, servers = own[0] if len(own) == 1 else None, len(table["server_list"])
    return Job(len(ranks), rank, f"the rank table {name}", os.path.realpath(path), servers)


def expect_world(rank: int, size: int) -> None:
    """Of MPI, or of one rank."""
    counts = [(job.source, job.size)] if (job := stated_job()) and job.table else []
    # Launchers nest, as when srun starts one mpiexec, so these count only against a world of one.
    variables = (_first((name,)) for name in (_SIZE_VARIABLES if size == 1 else ()))
    counts += [(each.source, each.number) for each in variables if each and each.text.isdecimal()]
    for source, count in counts:
        if count != size:
            problem = f"{source} gives {count} ranks, but this process is in a world of {size}"
            raise UnsupportedError(problem + _HINT)
    if (stated := _first(_RANK)) and stated.number != rank:
        problem = f"{stated.source} is {stated.text}, but this process is rank {rank} of {size}"
        raise UnsupportedError(problem + _HINT)
