import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import special
from support import assert_same, check, graph_of, random

import ge
from ge._runtime import threads
from ge.distributed import WORLD_GROUP, create_group
from ge.error import InputError, UnsupportedError
from ge.es import all as es
from ge.ge_global import GeApi
from ge.session import Session

RANKS = Path(__file__).with_name("ranks.py")


def launch(count, *arguments):
    launcher = [Path(sys.executable).with_name("mpiexec"), "-n", str(count)] * (count > 1)
    command = [*launcher, sys.executable, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


@pytest.mark.parametrize("count", [2, 4])
@pytest.mark.parametrize("name", ["tensor_parallel", "expert_parallel"])
def test_an_example_equals_one_process(name, count):
    done = launch(count, Path(__file__).parents[2] / f"examples/{name}.py")
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("the answer of one process") == count and not done.stderr


@pytest.mark.parametrize("count", [1, 3])
def test_every_collective(count):
    done = launch(count, RANKS, "collectives")
    assert done.returncode == 0, done.stderr
    assert done.stdout.count(f"threads {max(1, threads.default_threads() // count)}") == count


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        ("raises", "ValueError: the disk is full"),
        ("exits", "rank 0 waits for rank 1, which has ended"),
        ("differs", "rank 1 has float32[4]"),
    ],
)
def test_a_rank_that_fails_ends_the_job(scenario, message):
    done = launch(2, RANKS, scenario)
    assert done.returncode != 0 and message in done.stderr


def test_the_error_names_the_extra():
    script = "import sys, ge; sys.modules['mpi4py'] = None; ge.distributed.get_rank_id()"
    assert "pip install 'anyge[mpi]'" in launch(1, "-c", script).stderr


def test_ranks_share_the_cores(monkeypatch):
    monkeypatch.setattr(threads, "usable_cores", lambda process=0: 16 if process else 6)
    for variable, text, wanted in [
        ("SLURM_STEP_TASKS_PER_NODE", "4(x2)", 4),
        ("OMPI_COMM_WORLD_LOCAL_SIZE", "2", 6),
        ("MPI_LOCALNRANKS", "32", 1),
    ]:
        monkeypatch.setenv(variable, text)
        assert threads.default_threads() == wanted


def test_mistakes_in_a_world_of_one(tmp_path):
    def run(function):
        ge.compile(graph_of(function, random(4))).save(tmp_path / "net.om")
        return ge.load(tmp_path / "net.om")(random(4))

    def uneven(*places):
        return lambda x: es.HcomAllToAllV(x, *([n] for n in places), group=WORLD_GROUP)

    assert_same(run(uneven(2, 1, 2, 3)), np.float32([0, 0, 0, *random(4)[1:3]]))
    for function, message in [
        (uneven(2, 3, 2, 0), "do not lie within 4 elements"),
        (uneven(2, 0, 3, 0), r"recv_counts is \[3\], but the ranks send \[2\]"),
        (uneven(-1, 0, 0, 0), "at least 0"),
        (lambda x: es.HcomAllGather(x, rank_size=2, group=WORLD_GROUP), "rank_size is 2, but"),
        (lambda x: es.HcomBroadcast([x], 1, root_rank=1, group=WORLD_GROUP), "no rank 1"),
        (lambda x: es.HcomAllToAll(x, group="none"), r'HcomAllToAll_0.*no group "none"'),
    ]:
        with pytest.raises(InputError, match=message):
            run(function)
    with pytest.raises(UnsupportedError, match="reduction 'mean' is not one of"):
        run(lambda x: es.HcomAllReduce(x, reduction="mean", group=WORLD_GROUP))
    with pytest.raises(InputError, match="distinct ranks below 1"):
        create_group("pair", [0, 1])


def test_gating():
    def reference(x, finished):
        shares, order = special.softmax(x, -1), np.argsort(-x, -1)[:, :2]
        places = np.arange(2 * len(x), dtype=np.int32).reshape(2, -1).T
        return (
            np.take_along_axis(shares, order, 1),
            np.int32(np.where(finished[:, None], 5, order)),
            places,
        )

    calls = ([random(n, 5), random(n, dtype=bool)] for n in (7, 1))
    check(lambda x, finished: es.MoeGatingTopKSoftmax(x, finished, k=2), reference, *calls)


def rank_table(folder, count):
    devices = [{"device_id": str(n), "rank_id": str(n)} for n in range(count)]
    (folder / "job.json").write_text(json.dumps({"server_list": [{"device": devices}]}))
    return str(folder / "job.json")


def summing():
    return graph_of(lambda x: es.HcomAllReduce(x, reduction="sum", group=WORLD_GROUP), random(2))


@pytest.mark.parametrize("name", ["RANK_TABLE_FILE", "RANK_SIZE", "WORLD_SIZE", "RANK_ID"])
def test_half_a_description_of_a_job_is_refused(name, tmp_path, monkeypatch):
    monkeypatch.setenv(name, rank_table(tmp_path, 2) if "TABLE" in name else "2")
    with pytest.raises(UnsupportedError, match="rank table" if "TABLE" in name else name):
        ge.compile(summing())(random(2))


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.filterwarnings("ignore::ge.building.OptionWarning")
def test_a_rank_table_needs_a_rank(count, tmp_path):
    GeApi.ge_initialize({"ge.exec.rankTableFile": rank_table(tmp_path, count)})
    try:
        (session := Session()).add_graph(1, summing())
        if count == 1:
            assert_same(session.run_graph(1, [random(2)])[0].numpy(), random(2))
        else:
            with pytest.raises(UnsupportedError, match=r"rank table .* gives 2 ranks"):
                session.run_graph(1, [random(2)])
    finally:
        GeApi.ge_finalize()
