"""Compile ES graphs to an .om file and to a bundle, then load and run both through `acl`."""

import tempfile
from pathlib import Path

import numpy as np

import acl
from ge import offline_compile
from ge.es import GraphBuilder
from ge.es.math import MatMul
from ge.es.nn import Relu

DEVICE_ID = 0
NORMAL_PAGES, TO_DEVICE, TO_HOST = 2, 1, 2


def check(name, ret):
    if ret != 0:
        raise RuntimeError(f"{name} gave {ret}: {acl.get_recent_err_msg()}")


def checked(call, *arguments):
    """The value of a call that gives a value and a code."""
    value, ret = call(*arguments)
    check(call.__name__, ret)
    return value


def build_graph(name, function):
    builder = GraphBuilder(name)
    x = builder.create_input(index=0, name="x", shape=[2, 3])
    y = builder.create_input(index=1, name="y", shape=[2, 3])
    return builder.build_and_reset([function(x, y)])


def compile_models(folder):
    """Writes product.om and arithmetic.om."""
    offline_compile.build_initialize({})
    graph = build_graph("product", lambda x, y: Relu(MatMul(x, y, transpose_x2=True)))
    offline_compile.save_model(str(folder / "product"), offline_compile.build_model(graph))
    graphs = [build_graph("sum", lambda x, y: x + y), build_graph("difference", lambda x, y: x - y)]
    bundle = offline_compile.bundle_build_model(list(map(offline_compile.GraphWithOptions, graphs)))
    offline_compile.bundle_save_model(str(folder / "arithmetic"), bundle)
    offline_compile.build_finalize()


def create_dataset(sizes):
    dataset = acl.mdl.create_dataset()
    for size in sizes:
        buffer = acl.create_data_buffer(checked(acl.rt.malloc, size, NORMAL_PAGES), size)
        checked(acl.mdl.add_dataset_buffer, dataset, buffer)
    return dataset


def memory_of(dataset, index):
    buffer = acl.mdl.get_dataset_buffer(dataset, index)
    return acl.get_data_buffer_addr(buffer), acl.get_data_buffer_size(buffer)


def destroy_dataset(dataset):
    for index in range(acl.mdl.get_dataset_num_buffers(dataset)):
        check("free", acl.rt.free(memory_of(dataset, index)[0]))
        buffer = acl.mdl.get_dataset_buffer(dataset, index)
        check("destroy_data_buffer", acl.destroy_data_buffer(buffer))
    check("destroy_dataset", acl.mdl.destroy_dataset(dataset))


def run(model_id, arrays):
    """The model's one output, which is float32."""
    desc = acl.mdl.create_desc()
    check("get_desc", acl.mdl.get_desc(desc, model_id))
    count = acl.mdl.get_num_inputs(desc)
    inputs = create_dataset(acl.mdl.get_input_size_by_index(desc, n) for n in range(count))
    outputs = create_dataset([acl.mdl.get_output_size_by_index(desc, 0)])
    for index, array in enumerate(arrays):
        source = acl.util.bytes_to_ptr(array.tobytes())
        check("memcpy", acl.rt.memcpy(*memory_of(inputs, index), source, array.nbytes, TO_DEVICE))

    check("execute", acl.mdl.execute(model_id, inputs, outputs))

    address, size = memory_of(outputs, 0)
    host = checked(acl.rt.malloc_host, size)
    check("memcpy", acl.rt.memcpy(host, size, address, size, TO_HOST))
    shape = checked(acl.mdl.get_output_dims, desc, 0)["dims"]
    result = np.frombuffer(acl.util.ptr_to_bytes(host, size), np.float32).reshape(shape)

    check("free_host", acl.rt.free_host(host))
    destroy_dataset(inputs)
    destroy_dataset(outputs)
    check("destroy_desc", acl.mdl.destroy_desc(desc))
    return result


def run_models(folder):
    check("init", acl.init())
    check("set_device", acl.rt.set_device(DEVICE_ID))
    arrays = np.float32([[[1, 2, 3], [4, 5, 6]], [[1, 0, 1], [1, 1, -1]]])

    model_id = checked(acl.mdl.load_from_file, str(folder / "product.om"))
    print("product:", run(model_id, arrays).tolist())
    check("unload", acl.mdl.unload(model_id))

    bundle_id = checked(acl.mdl.bundle_load_from_file, str(folder / "arithmetic.om"))
    for index in range(checked(acl.mdl.bundle_get_model_num, bundle_id)):
        model_id = checked(acl.mdl.bundle_get_model_id, bundle_id, index)
        print(f"model {index} of the bundle:", run(model_id, arrays).tolist())
    check("bundle_unload", acl.mdl.bundle_unload(bundle_id))

    check("reset_device", acl.rt.reset_device(DEVICE_ID))
    check("finalize", acl.finalize())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        compile_models(Path(scratch))
        run_models(Path(scratch))
