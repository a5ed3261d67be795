"""Runs on streams, their tensors, and allocators."""

import subprocess
import sys
import threading

import numpy as np
import pytest
from support import graph_of

import acl
from ge.allocator import Allocator, MemBlock
from ge.error import GeError, InputError, ShapeError
from ge.es import GraphBuilder
from ge.es.all import Assign, Reshape
from ge.es.graph_builder import InputType
from ge.ge_global import GeApi
from ge.graph import DataType, Placement, Tensor
from ge.session import Session

STEP, GATHER = 1, 2


class Recording(Allocator):
    """Holds the stream in `malloc` while `gate` is shut."""

    def __init__(self):
        self.given, self.returned, self.gate = [], [], threading.Event()
        self.gate.set()

    def malloc(self, size):
        assert self.gate.wait(20)
        self.given.append(MemBlock(acl.rt.malloc(size, 2)[0], size))
        return self.given[-1]

    def free(self, block):
        self.returned.append(block)
        acl.rt.free(block.addr)


@pytest.fixture
def session():
    GeApi.ge_initialize({"ge.exec.deviceId": "0"})
    session = Session()
    session.add_graph(STEP, graph_of(lambda x: x * 2 + 1, ([2], "float32")))
    session.add_graph(GATHER, graph_of(lambda x, n: x[n], ([2], "float32"), ([1], "int64")))
    yield session
    GeApi.ge_finalize()


@pytest.fixture
def stream():
    stream, ret = acl.rt.create_stream()
    assert stream and ret == 0
    yield stream
    acl.rt.destroy_stream(stream)


@pytest.fixture
def allocator(session, stream):
    allocator = Recording()
    assert session.register_external_allocator(stream, allocator) is None
    yield allocator
    allocator.gate.set()


def device(*values):
    return Tensor(list(values), shape=[len(values)]).to_device()


def test_calls_return_before_the_work_which_runs_in_order(session, stream, allocator):
    allocator.gate.clear()
    tensors = [device(0, 1)]
    for _ in range(4):
        tensors += session.run_graph_with_stream_async(STEP, stream, tensors[-1:])
    assert not allocator.given and "not finished" in repr(tensors[-1])
    assert tensors[-1].placement is Placement.PLACEMENT_DEVICE
    allocator.gate.set()
    assert acl.rt.synchronize_stream(stream) == 0
    held = [acl.util.ptr_to_bytes(block.addr, block.size) for block in allocator.given]
    assert held == [np.float32([2**n - 1, 2 * 2**n - 1]).tobytes() for n in range(1, 5)]
    assert (tensors[-1].to_host().data, tensors[-1].data_type) == ([15, 31], DataType.DT_FLOAT)


def test_streams_overlap_and_tensors_pass_between_them(session, stream, allocator):
    other, _ = acl.rt.create_stream()
    allocator.gate.clear()
    held = session.run_graph_with_stream_async(STEP, stream, [device(1, 2)])
    assert session.run_graph_with_stream_async(STEP, other, [device(5)])[0].data == [11]
    (later,) = session.run_graph_with_stream_async(STEP, other, held)
    allocator.gate.set()
    assert session.run_graph(STEP, [later])[0].data == [15, 23]
    assert acl.rt.destroy_stream(other) == 0 and len(allocator.given) == 1


def test_refilling_an_array_does_not_change_a_queued_run(session, stream, allocator):
    allocator.gate.clear()
    array, results = np.zeros(1, np.float32), []
    for value in range(4):
        array[0] = value
        fed = Tensor(array).to_device() if value % 2 else array
        results += session.run_graph_with_stream_async(STEP, stream, [fed])
    allocator.gate.set()
    assert [each.data for each in results] == [[1], [3], [5], [7]]


def test_a_reference_input_is_written(session, stream):
    builder = GraphBuilder()
    x = builder.create_input(0, type_str=InputType.REF_DATA, shape=[2])
    session.add_graph(9, builder.build_and_reset([Assign(x, x + 1)]))
    tensor = device(1, 2)
    for _ in range(3):
        session.run_graph_with_stream_async(9, stream, [tensor])
    assert acl.rt.synchronize_stream(stream) == 0 and tensor.to_host().data == [4, 5]


def test_a_block_goes_back_once_when_its_last_user_dies(session, stream, allocator):
    moved, viewed, dropped = (
        session.run_graph_with_stream_async(STEP, stream, [device(n)])[0] for n in range(3)
    )
    acl.rt.synchronize_stream(stream)
    session.register_external_allocator(stream, replacement := Recording())
    view = np.asarray(viewed)[:1]
    del viewed, dropped
    assert allocator.returned == [allocator.given[2]]
    assert moved.to_host().data == [1] and allocator.returned[1:] == [allocator.given[0]]
    assert view.tolist() == [3]
    del view, moved
    assert allocator.returned[2:] == [allocator.given[1]]
    session.run_graph_with_stream_async(STEP, stream, [device(0)])
    assert session.unregister_external_allocator(stream) is None
    assert session.run_graph_with_stream_async(STEP, stream, [device(4)])[0].data == [9]
    assert len(replacement.given) == 1 and replacement.returned == replacement.given


def test_scalars_empty_outputs_and_shapes_that_depend_on_data(session, stream, allocator):
    inputs = [np.arange(4, dtype=np.int8), np.array([2, 2])]
    session.add_graph(9, graph_of(lambda x, n: [Reshape(x, n), x[1], x[:0]], *inputs))
    outputs = session.run_graph_with_stream_async(9, stream, inputs)
    assert [(x.shape, x.data) for x in outputs] == [([2, 2], [[0, 1], [2, 3]]), ([], 1), ([0], [])]
    assert [block.size for block in allocator.given] == [4, 1]


def test_a_failure_surfaces_once_at_synchronisation_and_in_its_tensors(session, stream):
    (bad,) = session.run_graph_with_stream_async(GATHER, stream, [device(1, 2), np.array([7])])
    (good,) = session.run_graph_with_stream_async(STEP, stream, [device(1, 2)])
    assert acl.rt.synchronize_stream(stream) != 0
    message = acl.get_recent_err_msg()
    assert f"RunGraphWithStreamAsync failed; graph_id=2, stream={stream:#x}; " in message
    assert acl.rt.synchronize_stream(stream) == 0 and good.data == [3, 5]
    with pytest.raises(InputError) as caught:
        bad.to_host()
    assert caught.value.context == {"graph_id": GATHER, "stream": hex(stream)}
    assert "failed" in repr(bad)


@pytest.mark.parametrize(
    ("malloc", "text", "returned"),
    [
        (lambda size: 1 / 0, "raised ZeroDivisionError", 0),
        (lambda size: None, "not a MemBlock", 0),
        (lambda size: MemBlock(0, size), "is at 0x0", 1),
        (lambda size: MemBlock(acl.rt.malloc(4)[0], 4), "only 4 bytes", 1),
        (lambda size: MemBlock(acl.rt.malloc(4)[0], size), "its block has 4", 1),
    ],
)
def test_a_faulty_allocator(session, stream, allocator, malloc, text, returned):
    allocator.malloc = malloc
    (result,) = session.run_graph_with_stream_async(STEP, stream, [device(1, 2)])
    assert acl.rt.synchronize_stream(stream) != 0 and text in acl.get_recent_err_msg()
    assert len(allocator.returned) == returned
    with pytest.raises(GeError, match=text):
        result.to_host()


def test_an_allocator_may_synchronise_its_own_stream(session, stream, allocator):
    codes, plain = [], allocator.malloc
    allocator.malloc = lambda size: codes.append(acl.rt.synchronize_stream(stream)) or plain(size)
    assert session.run_graph_with_stream_async(STEP, stream, [device(1)])[0].data == [3]
    assert codes == [0]


def test_tearing_down_with_work_in_the_queue(session, stream, allocator):
    allocator.gate.clear()
    (result,) = session.run_graph_with_stream_async(STEP, stream, [device(1)])
    session.remove_graph(STEP)
    allocator.gate.set()
    assert acl.rt.destroy_stream(stream) == 0 and len(allocator.given) == 1
    assert session.remove_graph(GATHER) is session.unregister_external_allocator(stream) is None
    assert result.data == [3]
    assert acl.rt.synchronize_stream(stream) == acl.rt.destroy_stream(stream) == 100000


def test_what_the_call_itself_refuses(session, stream):
    run, (stale, _) = session.run_graph_with_stream_async, acl.rt.create_stream()
    acl.rt.destroy_stream(stale)
    session.add_graph(9, graph_of(lambda x, y: x + y, *[([2], "float32")] * 2))
    for kind, text, arguments in [
        (GeError, "no graph", (8, stream, [])),
        (GeError, "E13025", (STEP, stream, [])),
        (InputError, "not a stream", (STEP, stale, [device(1)])),
        (ShapeError, "broadcast", (9, stream, [device(1, 2), device(1, 2, 3)])),
    ]:
        with pytest.raises(kind, match=text) as caught:
            run(*arguments)
        assert caught.value.api_name == "RunGraphWithStreamAsync"
        assert caught.value.context == {"graph_id": arguments[0], "stream": hex(arguments[1])}
    with pytest.raises(GeError, match=f"^RegisterExternalAllocator failed; stream={stale:#x}"):
        session.register_external_allocator(stale, Recording())
    with pytest.raises(ValueError, match="create_stream"):
        run(STEP, 0, [device(1)])
    for call in (
        lambda: run(STEP, None, [device(1)]),
        lambda: run(STEP, stream, device(1)),
        lambda: session.register_external_allocator(stream, object()),
        lambda: session.unregister_external_allocator("stream"),
        lambda: MemBlock(None, 1),
        Allocator,
    ):
        with pytest.raises(TypeError):
            call()
    with pytest.raises(AttributeError):
        MemBlock(addr=1, size=2).addr = 3


UNTIDY = """
import os, time, acl, numpy as np
from ge.allocator import Allocator, MemBlock
from ge.es import GraphBuilder
from ge.ge_global import GeApi
from ge.session import Session

class Late(Allocator):
    blocks = []
    def malloc(self, size):
        time.sleep(0.05)
        self.blocks.append(acl.rt.malloc(size, 2)[0])
        return MemBlock(self.blocks[-1], size)
    def free(self, block):
        os.write(1, b"back ")
    def __del__(self):
        codes = [acl.rt.synchronize_stream(stream), acl.rt.destroy_stream(stream)]
        print(codes + [acl.rt.free(each) for each in self.blocks], end=" ", flush=True)

GeApi.ge_initialize({"ge.exec.deviceId": "0"})
session, builder, (stream, _) = Session(), GraphBuilder(), acl.rt.create_stream()
session.add_graph(0, builder.build_and_reset([builder.create_input(0) + 1]))
session.register_external_allocator(stream, Late())
kept = [session.run_graph_with_stream_async(0, stream, [np.ones(3)]) for _ in range(3)]
if not os.fork():
    os._exit(acl.rt.synchronize_stream(stream) == 0)
assert os.wait()[1] == 0
GeApi.ge_finalize()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it has no fork")
def test_a_script_that_forks_and_ends_with_work_queued_and_frees_in_a_destructor():
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", UNTIDY]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    assert "[0, 0, 0, 0, 0]" in done.stdout and done.stdout.count("back") == 3
