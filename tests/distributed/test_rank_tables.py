"""Ranks that a script starts, as GE's examples do. They meet in a folder of the test's own."""

import json
import os
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import numpy as np
import pytest

from ge._runtime import threads
from ge.distributed import current, get_rank_id, get_rank_size, launch
from ge.distributed.over_sockets import SocketWorld
from ge.error import FileError, GeError, InputError
from ge.ge_global import GeApi

RANKS = Path(__file__).with_name("ranks.py")


@pytest.fixture(autouse=True)
def folder(monkeypatch):
    """pytest's own folders may have names too long for a socket."""
    with tempfile.TemporaryDirectory() as name:
        monkeypatch.setenv("TMPDIR", name)
        monkeypatch.setattr(tempfile, "tempdir", name)
        monkeypatch.setattr(current, "_socket_worlds", {})
        yield Path(name)


def table(folder, *servers, **fields):
    """Each server is the list of its devices' ranks."""
    listed = [
        {
            "server_id": f"node_{n}",
            "device": [{"device_id": str(d + 4), "rank_id": str(r)} for d, r in enumerate(ranks)],
        }
        for n, ranks in enumerate(servers)
    ]
    text = json.dumps({"version": "1.0", "status": "completed", "server_list": listed} | fields)
    (folder / "table.json").write_text(text, "utf-8-sig")
    return str(folder / "table.json")


def run_ranks(count, scenario, **variables):
    """What each one printed, with its status."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    environments = (os.environ | variables | {"RANK_ID": str(rank)} for rank in range(count))
    ranks = [
        subprocess.Popen([sys.executable, RANKS, scenario], env=x, text=True, **pipes)
        for x in environments
    ]
    try:
        return [(each.communicate(timeout=300)[0], each.returncode) for each in ranks]
    finally:
        for each in ranks:
            each.kill()


def test_every_collective(folder):
    results = run_ranks(3, "collectives", RANK_TABLE_FILE=table(folder, [0, 2, 1]))
    assert results == [(f"threads {max(1, threads.default_threads() // 3)}\n", 0)] * 3
    assert not list(folder.glob("anyge-ranks-*/*"))


def test_a_rank_that_ends_is_noticed():
    (said, status), _ = run_ranks(2, "leaves", RANK_SIZE="2")
    assert status and "rank 1, which has ended" in said


def worlds(count, name="job"):
    return [SocketWorld(launch.Job(count, rank, "the table", name)) for rank in range(count)]


def together(*functions):
    results = {}
    others = [threading.Thread(target=lambda f=f: results.update({f: f()})) for f in functions]
    for each in others:
        each.start()
    for each in others:
        each.join()
    return [results[function] for function in functions]


def swapping(world, peer, content):
    def swap():
        world.send(peer, "c", None, content)
        return world.receive(peer, "c")[1].view(content.dtype)

    return swap


def test_jobs_keep_apart_and_large_sends_do_not_wait_for_receives():
    ranks = [*worlds(2, "one"), *worlds(2, "other")]
    swaps = (swapping(x, 1 - x.rank, np.full(2**20, n)) for n, x in enumerate(ranks))
    assert [np.unique(x).tolist() for x in together(*swaps)] == [[1], [0], [3], [2]]


def test_a_send_goes_through_while_its_receiver_waits_for_another():
    first, second, third = worlds(3)
    results = together(
        lambda: [first.send(rank, "c", rank, np.empty(0)) for rank in (1, 2)],
        lambda: [second.receive(rank, "c")[0] for rank in (2, 0)],
        lambda: third.send(1, "c", third.receive(0, "c")[0], np.empty(0)),
    )
    assert results[1] == [2, 1]


def test_only_the_ranks_that_talk_need_to_come():
    first, _, last = worlds(3)
    assert together(swapping(first, 2, np.ones(1)), swapping(last, 0, np.zeros(1))) == [0, 1]


@pytest.mark.parametrize("rank", [0, 1])
def test_a_rank_that_never_comes_is_named(rank, monkeypatch):
    monkeypatch.setenv("HCCL_CONNECT_TIMEOUT", "0")
    with pytest.raises(GeError, match=f"waited 0 s .* for rank {1 - rank} of the 2 that the table"):
        worlds(2)[rank].receive(1 - rank, "c")


def test_two_processes_cannot_have_one_rank(monkeypatch):
    monkeypatch.setenv("HCCL_CONNECT_TIMEOUT", "0")
    for message in "has waited", "another process is rank 0":
        with pytest.raises(GeError, match=message):
            worlds(2)[0].receive(1, "c")


def test_a_folder_that_others_can_enter_is_refused(folder):
    (shared := folder / f"anyge-ranks-{os.getuid()}").mkdir()
    shared.chmod(0o777)
    with pytest.raises(GeError, match="not a folder of this user alone"):
        worlds(2)[0].receive(1, "c")


@pytest.mark.filterwarnings("ignore::ge.building.OptionWarning")
def test_where_the_rank_comes_from(folder, monkeypatch):
    monkeypatch.setenv("RANK_TABLE_FILE", table(folder, [2, 0, 3], [1]))
    monkeypatch.setenv("ASCEND_DEVICE_ID", "6")
    assert (get_rank_id(), get_rank_size()) == (3, 4)
    for option, rank in ("ge.exec.deviceId", 0), ("ge.exec.rankId", 2):
        GeApi.ge_initialize({option: str(rank or 5)})
        try:
            assert get_rank_id() == rank
        finally:
            GeApi.ge_finalize()
        monkeypatch.setenv("RANK_ID", " 1")
        assert get_rank_id() == 1


@pytest.mark.parametrize(
    ("ranks", "fields", "variables", "error", "message"),
    [
        ([0, 0], {}, {}, FileError, "must run from 0, each once"),
        ([0, "one"], {}, {}, FileError, '"rank_id" must be a whole number'),
        ([0, 1], {"status": "initializing"}, {}, FileError, 'its status is "initializing"'),
        ([0, 1], {"server_list": [{}]}, {}, FileError, 'device" is missing'),
        ([0, 1], {}, {"RANK_ID": "2"}, InputError, "RANK_ID is 2, but the rank table .* 2 ranks"),
        ([0, 1], {}, {"RANK_SIZE": "8"}, InputError, "RANK_SIZE is 8, but the rank table"),
    ],
)
def test_a_job_that_makes_no_sense(folder, monkeypatch, ranks, fields, variables, error, message):
    given = {"RANK_TABLE_FILE": table(folder, ranks, **fields), "RANK_ID": "0"} | variables
    for name, value in given.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(error, match=message):
        get_rank_id()
