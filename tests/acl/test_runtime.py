"""Contexts, events and callbacks."""

import subprocess
import sys
import threading

import numpy as np
import pytest
from acl_scripts import fails

import acl
from acl import rt, util


@pytest.fixture
def stream():
    yield (handle := rt.create_stream()[0])
    rt.destroy_stream(handle)


@pytest.fixture
def subscriber(stream):
    """A thread that runs the stream's callbacks, as Ascend's samples write it."""
    running = [True]

    def serve(arguments):
        while running:
            rt.process_report(arguments[0])

    thread, ret = util.start_thread(serve, [-1])
    assert ret == rt.subscribe_report(thread, stream) == 0
    yield thread
    running.clear()
    assert rt.unsubscribe_report(thread, stream) == util.stop_thread(thread) == 0


def test_each_thread_has_a_current_context():
    assert rt.set_device(3) == 0 and rt.get_device() == (3, 0)
    (default, _), (own, ret), seen = rt.get_context(), rt.create_context(1), []
    assert ret == 0 and own != default and rt.get_context() == (own, 0)

    def elsewhere(_):
        seen.extend([rt.get_device(), rt.set_context(own), rt.get_device()])

    assert util.stop_thread(util.start_thread(elsewhere, [])[0]) == 0
    assert seen == [(0, 0), 0, (1, 0)]
    assert rt.destroy_context(own) == 0 and rt.get_device() == (0, 0)
    fails(rt.set_context(own), "no longer")
    assert rt.get_run_mode() == rt.get_device_count() == (1, 0)
    assert acl.get_soc_name().startswith("cpu-")


def test_callbacks_run_in_order_on_their_thread_and_hold_the_stream(stream, subscriber):
    value, seen = np.zeros(1, np.int64), []

    def look(arguments):
        seen.append((*arguments, int(value[0]), threading.get_ident()))

    for n in range(3):
        source = util.bytes_to_ptr(np.int64(10 * n).tobytes())
        assert rt.memcpy_async(util.numpy_to_ptr(value), 8, source, 8, 3, stream) == 0
        assert rt.launch_callback(look, [n], 1, stream) == 0
    assert rt.synchronize_stream(stream) == 0
    assert seen == [(n, 10 * n, subscriber) for n in range(3)]


def test_an_event_orders_two_streams(stream, subscriber):
    (start, _), (end, _), gate = rt.create_event(), rt.create_event(), threading.Event()
    shared, copy = np.zeros(2, np.uint8), np.zeros(2, np.uint8)
    fails(rt.stream_wait_event(0, end), "not recorded")
    assert rt.synchronize_event(end) == rt.record_event(start, stream) == 0
    assert rt.launch_callback(lambda _: (gate.wait(), shared.fill(7)), [], 1, stream) == 0
    assert rt.record_event(end, stream) == rt.stream_wait_event(0, end) == 0
    assert rt.memcpy_async(util.numpy_to_ptr(copy), 2, util.numpy_to_ptr(shared), 2, 3, None) == 0
    fails(rt.event_elapsed_time(start, end)[1], "synchronize it first")
    gate.set()
    assert rt.synchronize_event(end) == rt.synchronize_device() == 0 and copy.tolist() == [7, 7]
    milliseconds, ret = rt.event_elapsed_time(start, end)
    assert milliseconds > 0 and ret == rt.reset_event(end, stream) == 0
    fails(rt.event_elapsed_time(start, end)[1], "not recorded")
    assert rt.destroy_event(start) == rt.destroy_event(end) == 0


def test_callbacks_that_cannot_run_are_codes_and_no_hang(stream, capsys):
    assert rt.launch_callback(print, [], 1, stream) == 107015
    assert rt.process_report(1) == 507012
    assert rt.subscribe_report(threading.get_native_id(), stream) == 0
    assert rt.launch_callback(lambda _: 1 / 0, [], 1, stream) == 0
    fails(rt.synchronize_stream(stream), "was waiting for the stream")
    assert rt.process_report(0) != 0 and "ZeroDivisionError" in capsys.readouterr().err


def test_a_script_ends_although_its_callback_never_ran():
    script = """if True:
        import acl, time
        stream, thread = acl.rt.create_stream()[0], acl.util.start_thread(time.sleep, 99)[0]
        print(acl.rt.subscribe_report(thread, stream), acl.rt.launch_callback(print, [], 1, stream))
    """
    assert subprocess.check_output([sys.executable, "-c", script], timeout=60).split() == [b"0"] * 2
