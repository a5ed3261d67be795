"""Run a graph on a stream, with its outputs in the memory of an allocator of our own."""

import acl
from ge.allocator import Allocator, MemBlock
from ge.es import GraphBuilder
from ge.es.nn import Relu
from ge.ge_global import GeApi
from ge.graph import DataType, Format, Tensor
from ge.session import Session

DEVICE_ID, GRAPH_ID, STEPS = 0, 1, 5
NORMAL_PAGES = 2


def check(name, ret):
    if ret != 0:
        raise RuntimeError(f"{name} gave {ret}: {acl.get_recent_err_msg()}")


class PoolAllocator(Allocator):
    """Keeps the blocks that come back, and gives them out again."""

    def __init__(self):
        self.blocks, self.idle = [], {}

    def malloc(self, size):
        if idle := self.idle.setdefault(size, []):
            return idle.pop()
        address, ret = acl.rt.malloc(size, NORMAL_PAGES)
        check("acl.rt.malloc", ret)
        self.blocks.append(MemBlock(address, size))
        return self.blocks[-1]

    def free(self, block):
        self.idle[block.size].append(block)

    def __del__(self):
        for block in self.blocks:
            check("acl.rt.free", acl.rt.free(block.addr))


def build_graph():
    builder = GraphBuilder("step")
    state = builder.create_input(index=0, name="state", shape=[2, 3])
    return builder.build_and_reset([Relu(state * 2.0 - 1.0)])


def main():
    check("ge_initialize", GeApi.ge_initialize({"ge.exec.deviceId": str(DEVICE_ID)}))
    check("acl.init", acl.init())
    check("acl.rt.set_device", acl.rt.set_device(DEVICE_ID))
    stream, ret = acl.rt.create_stream()
    check("acl.rt.create_stream", ret)

    session, allocator = Session(), PoolAllocator()
    check("add_graph", session.add_graph(GRAPH_ID, build_graph()))
    session.register_external_allocator(stream, allocator)

    # Each run takes the output of the one before it, without waiting for it.
    state = Tensor([-1, 0, 1, 2, 3, 4], None, DataType.DT_FLOAT, Format.FORMAT_ND, [2, 3])
    state.to_device()
    for _ in range(STEPS):
        (state,) = session.run_graph_with_stream_async(GRAPH_ID, stream, [state])
    check("acl.rt.synchronize_stream", acl.rt.synchronize_stream(stream))
    print(f"after {STEPS} steps: {state.to_host().data}")
    print(f"{sum(map(len, allocator.idle.values()))} of {len(allocator.blocks)} blocks are back")

    session.unregister_external_allocator(stream)
    check("acl.rt.destroy_stream", acl.rt.destroy_stream(stream))
    session.remove_graph(GRAPH_ID)
    check("acl.rt.reset_device", acl.rt.reset_device(DEVICE_ID))
    check("acl.finalize", acl.finalize())
    check("ge_finalize", GeApi.ge_finalize())


if __name__ == "__main__":
    main()
