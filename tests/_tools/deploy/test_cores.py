"""The default thread count, in Python and in C, on made-up trees of cgroups."""

import os

import pytest
from toolchain import build, run

from ge._runtime import cores
from ge._runtime.threads import default_threads

PROGRAM = r"""
#include "ge_runtime.h"
int main(int count, char **words) {
    printf("%lld", count > 1 ? ge_within_quotas_(words[1], 64) : ge_usable_cores_());
    return 0;
}
"""
UNIFIED = "30 25 0:26 {} /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate"
SEPARATE = """\
33 25 0:29 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset
34 25 0:30 {} /sys/fs/cgroup/cpu,cpuacct rw master:9 - cgroup cgroup rw,cpu,cpuacct
35 25 0:31 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cores")
    return build(PROGRAM, "c", folder, folder)


def tree(version, shown, own, quotas):
    files, mounts = {}, (UNIFIED if version == 2 else SEPARATE).format(shown)
    for group, quota in quotas.items():
        if version == 2:
            files[f"sys/fs/cgroup/{group}/cpu.max"] = f"{quota or 'max'} 1000"
        else:
            files[f"sys/fs/cgroup/cpu,cpuacct/{group}/cpu.cfs_quota_us"] = quota or -1
            files[f"sys/fs/cgroup/cpu,cpuacct/{group}/cpu.cfs_period_us"] = 1000
    groups = f"0::{own}" if version == 2 else f"5:cpuset:/other\n4:cpu,cpuacct:{own}\n0::/other"
    disk = "25 1 8:1 / / rw - ext4 /dev/sda1 rw"
    return files | {"proc/self/cgroup": groups, "proc/self/mountinfo": f"{disk}\n{mounts}"}


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("shown", "own", "quotas", "count"),
    [
        ("/", "/a/b/c", {"a": 2500, "a/b": None, "a/b/c": None, "other": 1000}, 3),
        ("/", "/a/b:c", {"a": 8000, "a/b:c": 2000}, 2),
        ("/", "/a/b", {"a": 100, "a/b": 8000}, 1),
        ("/", "/a", {"a": None, "a/b": 1000}, 64),
        ("/", "/", {"": 4000}, 4),
        ("/pod/1", "/pod/1", {"": 4000}, 4),
        ("/pod/1", "/pod/1/a/b", {"": 6000, "a": 5000, "a/b": None}, 5),
        ("/pod/1", "/pod/10", {"": 6000, "0": 1000}, 6),
    ],
)
def test_the_least_quota_above_the_process(program, tmp_path, version, shown, own, quotas, count):
    for name, text in tree(version, shown, own, quotas).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert min([64, *cores.quotas(0, tmp_path)]) == count
    assert int(run(program, tmp_path, folder=tmp_path).stdout) == count


def test_a_system_without_cgroups(program, tmp_path):
    assert not list(cores.quotas(0, tmp_path))
    assert run(program, tmp_path, folder=tmp_path).stdout == "64"


def test_a_quota_limits_the_default(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(16))
    monkeypatch.setattr(cores, "quotas", lambda process, root: [7, 3])
    assert default_threads() == 3


def test_both_follow_the_affinity(program, tmp_path):
    assert int(run(program, folder=tmp_path).stdout) == cores.usable_cores()
    os.sched_setaffinity(0, [min(allowed := os.sched_getaffinity(0))])
    try:
        assert int(run(program, folder=tmp_path).stdout) == cores.usable_cores() == 1
    finally:
        os.sched_setaffinity(0, allowed)
