"""What a process was told of its job, apart from what MPI knows.

MPI takes a process that its own launcher did not start for a world of one. A collective would then
give each rank its own data back, so every other sign of a job must agree with MPI.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from ge._base.json_text import expect_form, parse_json
from ge.error import FileError, UnsupportedError

TABLE_KEY, RANK_KEY = "ge.exec.rankTableFile", "ge.exec.rankId"

# As GE's scripts, torchrun, Open MPI, MPICH and Slurm's srun give the number of ranks.
_SIZE_VARIABLES = (
    "RANK_SIZE", "WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS",
)  # fmt: skip
_HINT = "\n  hint: start the ranks with the mpiexec of the MPI that mpi4py uses"

options: dict[str, str] = {}
"""Those of GE's options that describe the job. They hold for the whole process."""


def record_options(given: Mapping[str, str]) -> None:
    options.update({key: given[key] for key in (TABLE_KEY, RANK_KEY) if key in given})


def expect_world(rank: int, size: int) -> None:
    for source, count in _stated_sizes(size):
        if count != size:
            problem = f"{source} gives {count} ranks, but MPI started {size}"
            raise UnsupportedError(f"{problem}, and collectives run over MPI alone{_HINT}")
    for source, stated in ((RANK_KEY, options.get(RANK_KEY)), ("RANK_ID", os.getenv("RANK_ID"))):
        if stated and stated.strip() != str(rank):
            problem = f"{source} is {stated}, but MPI started this as rank {rank} of {size}"
            raise UnsupportedError(problem + _HINT)


def _stated_sizes(size: int) -> Iterator[tuple[str, int]]:
    if table := options.get(TABLE_KEY) or os.getenv("RANK_TABLE_FILE"):
        yield f"the rank table {table}", _table_size(table)
    # Launchers nest, as when srun starts one mpiexec, so these count only against a world of one.
    for name in _SIZE_VARIABLES if size == 1 else ():
        if (text := os.getenv(name, "").strip()).isdecimal():
            yield name, int(text)


def _table_size(path: str) -> int:
    try:
        table = parse_json(Path(path).expanduser().read_bytes())
        servers = expect_form(table, {"server_list": [{"device": list}]})["server_list"]
    except (OSError, ValueError) as problem:
        raise FileError(f"cannot read the rank table {path}: {problem}") from None
    return sum(len(server["device"]) for server in servers)
