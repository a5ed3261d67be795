"""Running whole test suites on AArch64 code, under QEMU.

Python and the compiler run here. Only a model's image runs there, in `server.c`, with a copy of its
weights and inputs.
"""

import ctypes
import math
import os
import shutil
import struct
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np

from ge._base.native import RUNTIME_HEADER
from ge._compiler.options import Options
from ge._runtime import engine, executable, host
from ge._runtime.context import FAILURE_VALUES, Word
from ge._runtime.image import tables_of
from ge._runtime.target import Target, find_target
from ge._runtime.weights import WeightPool

COMPILER, EMULATOR = "aarch64-linux-gnu-gcc", "qemu-aarch64"
IS_INSTALLED = all(map(shutil.which, (COMPILER, EMULATOR)))
CORES = {"neon": "cortex-a72", "neondot": "neoverse-n1"}  # the first has no `sdot`
RESUME, START, LOAD, PUT, WRITE, READ, CALL, FORGET = range(8)
MOST_THREADS = 4


@cache
def server_program():
    folder = tempfile.TemporaryDirectory()
    source = Path(__file__).with_name("server.c")
    command = [COMPILER, "-O2", "-static", "-pthread", f"-I{RUNTIME_HEADER.parent}", source]
    subprocess.run(command, cwd=folder.name, check=True)
    return folder


class Server:
    def __init__(self, binary):
        command = [EMULATOR, "-cpu", CORES[binary.target], f"{server_program().name}/a.out"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        pool = self.load(binary.pool_code)
        self.send(START, pool["work"])
        self.dispatch = pool["dispatch"]
        self.pool, self.allocate, self.release, self.callback = (self.word() for _ in range(4))

    def send(self, *words, data=b""):
        self.process.stdin.write(struct.pack("<5Q", *words, *[0] * (5 - len(words))) + data)
        self.process.stdin.flush()

    def receive(self, size):
        data = self.process.stdout.read(size)
        assert len(data) == size, f"the emulated process ended with status {self.process.wait()}"
        return data

    def word(self):
        return int.from_bytes(self.receive(8), "little")

    def load(self, image):
        self.send(LOAD, len(image), data=image)
        start = self.word()
        return {name: start + offset for name, offset in tables_of(image)[0].items()}

    def put(self, data, at_end=True):
        self.send(PUT, at_end, len(data), data=data)
        return self.word()

    def read(self, address, size):
        self.send(READ, address, size)
        return self.receive(size)

    def words(self, address, count):
        return struct.unpack(f"<{count}q", self.read(address, 8 * count))


_servers = {}


def server_for(binary):
    """A forked process gets its own, and one that crashed is replaced."""
    key = os.getpid(), binary.target
    if key not in _servers or _servers[key].process.poll() is not None:
        _servers[key] = Server(binary)
    return _servers[key]


class EmulatedExecutable(executable.Executable):
    """Its runs put the tensors against the fence after them and the one before them, in turn."""

    def __init__(self, compiled, *others):
        with mock.patch.object(executable, "LoadedImage"):
            super().__init__(compiled, *others)
        assert not compiled.binary.growths, "a state that grows cannot be copied"
        self._server = server_for(compiled.binary)
        self._exports, self._at_end = self._server.load(compiled.binary.code), False
        self._measure = lambda words, sizes: self._call("measure", words, sizes, lambda: [])
        self._handlers = self._handlers or [None]  # so that every run goes to `_run_with_host`

    def _run_with_host(self, context, arrays, results):
        server, binary, self._at_end = self._server, self.compiled.binary, not self._at_end
        tensors = [*arrays, *results]

        def put_tensors():
            for x in tensors:
                if id(x) not in places:
                    places[id(x)] = server.put(x.tobytes(), self._at_end)
            return [*(places[id(x)] for x in tensors), server.callback]

        def start(callback):
            self._callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(callback)
            addresses[:] = self._call("run", context.words, context.sizes, put_tensors)

        places, addresses = {}, []
        host.HostRun(binary.host_calls, self._handlers, context.words, self).run(start)
        for x in arrays:
            is_kept = any(x is result for result in results)
            assert is_kept or server.read(places[id(x)], x.nbytes) == x.tobytes(), "input written"
        self._late = []
        for position, result in enumerate(() if context.words[Word.FAILURE] else results):
            size = math.prod(self._shape(context, position)) * result.itemsize
            data = server.read(addresses[len(arrays) + position], size)
            if position in binary.late_outputs:
                self._late.append(result := np.empty(size, np.uint8))
                context.tensors[len(arrays) + position] = result.ctypes.data
            ctypes.memmove(result.ctypes.data, data, size)

    def _call(self, name, words, sizes, put_tensors):
        """Gives the addresses of the tensors, as the code leaves them."""
        server, own = self._server, np.zeros(len(words), np.int64)
        server.send(FORGET)
        own[[Word.POOL, Word.DISPATCH]] = server.pool, server.dispatch
        own[[Word.ALLOCATE, Word.RELEASE]] = server.allocate, server.release
        own[Word.THREADS] = min(self.threads, MOST_THREADS)
        if name == "run":
            own[Word.WEIGHTS] = server.put(self.compiled.binary.weights.tobytes(), self._at_end)
        tensors = np.array(put_tensors(), np.int64)
        places = [server.put(bytes(each)) for each in (own.data, sizes, tensors.data)]
        server.send(CALL, self._exports[name], *places)
        while request := server.word():
            self._answer(request)
            if words[Word.FAILURE]:
                failure = struct.pack("<q", words[Word.FAILURE])
                server.send(WRITE, places[0] + 8 * Word.FAILURE, 8, data=failure)
            server.send(RESUME)
        record = server.words(places[0] + 8 * Word.FAILURE, 1 + FAILURE_VALUES)
        words[Word.FAILURE : Word.SLOTS], sizes[:] = record, server.words(places[1], len(sizes))
        return server.words(places[2], len(tensors))

    def _answer(self, request):
        """A call to Python: its arguments are copied here, and its results there."""
        server = self._server
        call = self.compiled.binary.host_calls[server.words(request, 1)[0]]
        count = 1 + sum(1 + rank for *_, rank in (*call["arguments"], *call["results"]))
        words, copies = (ctypes.c_int64 * count)(*server.words(request, count)), []

        def spans():
            found = host._tensors(call, words)
            return [(at, math.prod(x.shape) * held.itemsize) for at, x, held in found]

        for at, size in spans()[: len(call["arguments"])]:
            copies.append(np.frombuffer(server.read(words[at], size), np.uint8))
            words[at] = copies[-1].ctypes.data
        self._callback(words)
        for at, size in spans()[len(call["arguments"]) :]:
            words[at] = words[at] and server.put(ctypes.string_at(words[at], size))
        server.send(WRITE, request, 8 * count, data=bytes(words))


@contextmanager
def emulating(name):
    """Within it, this machine seems to be an Arm one whose only target is `name`."""
    server_program()  # before any fork
    pool = SimpleNamespace(size=math.inf, adopt=lambda _: None, address=0, dispatch=0)
    # Weights that variants share would lie outside the block that is copied.
    unshared = {"offer": lambda *_: None, "share": lambda _, binary: (binary.weights, [])}
    with ExitStack() as stack:
        stack.callback(find_target.cache_clear)
        stack.enter_context(mock.patch.object(Target, "runs_here", lambda x: x.name == name))
        stack.enter_context(mock.patch.object(engine, "Executable", EmulatedExecutable))
        stack.enter_context(mock.patch.object(executable, "POOL", pool))
        stack.enter_context(mock.patch.multiple(WeightPool, **unshared))
        find_target.cache_clear()
        assert Options().target.name == name
        yield
