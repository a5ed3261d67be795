"""`acl`'s memory: what scripts do with pointers, and what a slip in that gives."""

import gc
import subprocess
import sys

import numpy as np
import pytest

import acl
from acl import rt, util
from ge._compat.device import memory

INVALID = 100000


def fails(code, text):
    return code == INVALID and text in acl.get_recent_err_msg()


def test_a_round_trip_through_the_middle_of_a_block():
    acl.get_recent_err_msg()  # clears what an earlier test left
    (device, ret), (host, _) = rt.malloc(10, 2), rt.malloc_host(10)
    assert ret == 0 and device % 64 == 0
    assert rt.memset(device, 10, ord("."), 10) == 0
    assert rt.memcpy(device + 3, 7, util.bytes_to_ptr(b"a\0bc") + 1, 3, 1) == 0
    assert rt.memcpy(host, 10, device, np.int64(10), 2) == 0
    assert util.ptr_to_bytes(host, 10) == b"...\0bc...."
    assert (rt.free(device), rt.free_host(host), acl.get_recent_err_msg()) == (0, 0, None)


def test_a_stream_fills_memory_in_its_turn():
    (block, _), (stream, _), seen = rt.malloc(4), rt.create_stream(), np.zeros(4, np.uint8)
    assert rt.memset_async(block, 4, 7, 4, stream) == rt.memset_async(block, 4, 9, 1, stream) == 0
    assert rt.memcpy_async(seen.ctypes.data, 4, block, 4, 2, stream) == 0
    assert seen.tolist() == [9, 7, 7, 7]
    assert rt.destroy_stream(stream) == rt.free(block) == 0


def test_bad_pointers_are_codes():
    (block, _), (stale, _), (host, _) = rt.malloc(8), rt.malloc(8), rt.malloc_host(8)
    assert rt.free(stale) == 0
    newer = [rt.malloc(8)[0] for _ in range(50)]
    assert fails(rt.free(stale), "already freed")
    assert fails(rt.memcpy(block, 8, stale, 8, 3), "the source is at")
    assert fails(rt.memcpy(0, 8, block, 8, 3), "the destination is at 0x0")
    assert fails(rt.memcpy(block, 8, 2**62, 8, 1), "cannot be read")
    assert fails(rt.memcpy(block + 1, 8, host, 8, 1), "its block has 7")
    assert fails(rt.memcpy(block, 4, host, 8, 1), "do not fit")
    assert fails(rt.memcpy(block, 8, host, -1, 1), "from 0")
    assert fails(rt.memcpy(block, 8, host, 8, 7), "kind")
    assert fails(rt.memset(block, 9, 0, 9), "its block has 8")
    assert fails(rt.free(block + 1), "not the start")
    assert fails(rt.free(host), "is host memory") and fails(rt.free_host(block), "is device memory")
    assert fails(rt.free(None), "NoneType") and fails(rt.free(), "missing")
    assert util.ptr_to_bytes(block, 9) == b"" and "needs 9" in acl.get_recent_err_msg()
    assert acl.create_data_buffer(block, 9) == 0 and "needs 9" in acl.get_recent_err_msg()
    assert util.bytes_to_ptr("text") == 0 and "not str" in acl.get_recent_err_msg()
    assert rt.malloc(0) == rt.malloc(-1) == rt.malloc(1.5) == (0, INVALID)
    assert rt.malloc(2**60) == (0, 200000)
    assert {rt.free(each) for each in [block, *newer]} == {rt.free_host(host)} == {0}


def test_temporaries_stay_valid_but_do_not_pile_up():
    named = bytes(range(9))
    kept, first = util.bytes_to_ptr(named), util.bytes_to_ptr(bytes(range(100)))
    buffered = util.bytes_to_ptr(bytes(range(7)))
    buffer = acl.create_data_buffer(buffered, 7)
    pointers = [util.bytes_to_ptr(np.int64(n).tobytes()) for n in range(1400)]
    gc.collect()
    got = b"".join(util.ptr_to_bytes(each, 8) for each in pointers[400:])
    assert got == np.arange(400, 1400).tobytes()
    assert (util.ptr_to_bytes(kept, 9), util.ptr_to_bytes(buffered, 7)) == (named, named[:7])
    assert (first, 100) not in memory._lent
    assert acl.destroy_data_buffer(buffer) == 0


def test_results_are_copied_into_bytes_and_arrays():
    source, data, array = util.bytes_to_ptr(b"\1\2\3\4"), bytes(4), np.zeros(4, np.uint8)
    util.numpy_to_ptr(array[:1])
    assert rt.memcpy(util.bytes_to_ptr(data), 4, source, 4, 2) == 0
    assert rt.memcpy(util.numpy_to_ptr(array) + 1, 3, source, 3, 2) == 0
    assert (list(data), array.tolist()) == ([1, 2, 3, 4], [0, 1, 2, 3])
    assert fails(rt.memset(util.bytes_to_ptr(b"a"), 1, 0, 1), "read-only")
    assert fails(rt.memset(util.numpy_to_ptr(np.frombuffer(data, "u1")), 4, 0, 4), "read-only")
    assert util.numpy_to_ptr(array[::2]) == 0


def test_any_host_address_is_copied_from_and_to(tmp_path):
    source, target, (block, _) = np.arange(6.0), np.zeros(6), rt.malloc(48)
    util.numpy_to_ptr(source[:2])
    assert rt.memcpy(block, 48, source.ctypes.data, 48, 1) == 0
    assert rt.memcpy(target.ctypes.data, 48, block, 48, 3) == 0
    assert target.tolist() == source.tolist() == [*range(6)]
    (stream, _), later = rt.create_stream(), source * 2
    assert rt.memcpy_async(block, 48, later.ctypes.data, 48, 1, stream) == 0
    later[:] = 0
    assert rt.destroy_stream(stream) == 0 and util.ptr_to_numpy(block, (2, 3), 12)[1, 2] == 10
    source.tofile(tmp_path / "kept")
    kept = np.memmap(tmp_path / "kept", mode="r")
    assert fails(rt.memcpy(kept.ctypes.data, 48, block, 48, 2), "cannot be written")
    assert util.ptr_to_bytes(kept.ctypes.data, 48) == source.tobytes()
    buffer = acl.create_data_buffer(block, 48)
    assert rt.free(block) == 0 and fails(rt.memcpy(block, 8, kept.ctypes.data, 8, 1), "freed")
    assert acl.update_data_buffer(buffer, target.ctypes.data, 8) == 0
    assert acl.get_data_buffer_addr(buffer) == target.ctypes.data


def test_arrays_and_pointers():
    array = np.arange(6, dtype=np.float16).reshape(2, 3)
    pointer, dense = util.numpy_contiguous_to_ptr(array.T)
    view = util.ptr_to_numpy(pointer, (6,), 23)
    assert view.tolist() == [0, 3, 1, 4, 2, 5] and np.shares_memory(view, dense)
    assert util.numpy_contiguous_to_ptr(array)[1] is array
    host, _ = rt.malloc_host(8)
    view = util.ptr_to_numpy(host, (2,), 5)
    view[:] = 7, 8
    assert rt.free_host(host) == 0 and view.tolist() == [7, 8]
    assert util.ptr_to_numpy(pointer, (7,), 23) is None and "needs 14" in acl.get_recent_err_msg()
    assert util.ptr_to_numpy(pointer, (1,), 17) is None and "11 float32" in acl.get_recent_err_msg()
    free, total, ret = rt.get_mem_info(0)
    assert 0 < free <= total and ret == 0
    assert [acl.data_type_size(n) for n in (0, 1, 9, 12)] == [4, 2, 8, 1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_starting_and_stopping(tmp_path, capsys, encoding):
    config = tmp_path / "acl.json"
    assert acl.init(str(config)) == 100003 and "acl.json" in acl.get_recent_err_msg()
    config.write_text("{}\r\n", encoding)
    assert acl.init() == acl.init(str(config)) == rt.set_device(0) == 0
    assert not capsys.readouterr().err
    config.write_text('{"profiler": {}}', encoding)
    assert acl.init(config) == 0 and "no effect" in capsys.readouterr().err
    block, _ = rt.malloc(1)
    assert rt.reset_device(0) == acl.finalize() == rt.free(block) == 0
    assert fails(rt.set_device(-1), "device id")


def test_importing_loads_nothing_heavy():
    code = "import acl, sys; print({'numpy', 'llvmlite', 'onnx'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
