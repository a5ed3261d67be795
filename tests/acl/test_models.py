"""Offline models through `acl.mdl`."""

import numpy as np
import pytest
from acl_scripts import address, dataset, fails, loaded, read
from support import graph_of

import acl
from acl import mdl, rt, util
from ge._api import build
from ge._base.symbolic import Broadcast, Symbol, floor_divide, maximum, minimum
from ge._build.inputs import describe_inputs
from ge._compiler.options import Options
from ge._runtime.formulas import evaluate
from ge._runtime.limits import Limits
from ge._runtime.om.offline import Bundle
from ge.es.all import Cast, ConcatV2, ReduceSum

X = np.arange(6, dtype=np.float32).reshape(2, 3)


def offline(function, *inputs, **limits):
    graph = graph_of(function, *inputs)
    return build(graph, describe_inputs(graph, {}), Options(), limits=Limits(**limits))


@pytest.fixture
def load(tmp_path):
    def load(*arguments, **limits):
        offline(*arguments, **limits).save(tmp_path / "model.om")
        return loaded(tmp_path / "model.om")

    return load


def test_sizes_are_exact_and_results_right(load):
    model, desc = load(lambda x: [Cast(x, dst_type=np.int8), ReduceSum(x, [0, 1]), x[:0]], X)
    assert (mdl.get_num_inputs(desc), mdl.get_input_size_by_index(desc, 0)) == (1, 24)
    sizes = [mdl.get_output_size_by_index(desc, n) for n in range(mdl.get_num_outputs(desc))]
    assert sizes == [6, 4, 0]
    assert mdl.get_input_dims(desc, 0) == ({"name": "input_0", "dimCount": 2, "dims": [2, 3]}, 0)
    assert mdl.get_input_name_by_index(desc, 0) == "input_0"
    assert mdl.get_output_name_by_index(desc, 0).startswith("Cast")
    assert [mdl.get_output_dims(desc, n)[0]["dims"] for n in range(3)] == [[2, 3], [], [0, 3]]
    assert mdl.execute(model, dataset(X), outputs := dataset(*sizes)) == 0
    assert (read(outputs, 0, np.int8), read(outputs, 1)) == ([0, 1, 2, 3, 4, 5], [15])


def test_an_unaligned_temporary_as_an_input(load):
    (model, _), inputs = load(lambda x: x + 1, X), dataset()
    pointer = util.bytes_to_ptr(b"\0" + X.tobytes()) + 1
    mdl.add_dataset_buffer(inputs, acl.create_data_buffer(pointer, 24))
    assert mdl.execute(model, inputs, outputs := dataset(28)) == 0
    assert read(outputs) == [1, 2, 3, 4, 5, 6, 0]


def test_slips_are_codes_and_write_nothing(load):
    model, desc = load(lambda x: [x + 1, x + 2], X)
    inputs, outputs, short = dataset(X), dataset(24, 24), dataset(24, 23)
    fails(mdl.execute(model, dataset(23), outputs), "needs 24 bytes, not 23")
    fails(mdl.execute(model, inputs, short), "needs 24 bytes, not 23")
    fails(mdl.execute(model, dataset(), outputs), "1 inputs")
    fails(mdl.execute(model, inputs, desc), "not a dataset")
    fails(mdl.execute(0, inputs, outputs), "not a model id")
    fails(mdl.get_output_dims(desc, 2)[1], "no index 2")
    fails(mdl.get_output_dims(mdl.create_desc(), 0)[1], "get_desc first")
    fails(mdl.add_dataset_buffer(inputs, 0)[1], "not a data buffer")
    fails(mdl.get_input_index_by_name(desc, "ascend_mbatch_shape_data")[1], "no input")
    fails(mdl.set_dynamic_batch_size(model, inputs, 0, 2), "open sizes")
    assert mdl.get_dataset_buffer(inputs, 1) == mdl.get_input_size_by_index(desc, -1) == 0
    assert rt.free(address(outputs, 1)) == 0
    fails(mdl.execute(model, inputs, outputs), "freed")
    assert read(outputs) == read(short) == [0] * 6
    assert acl.destroy_data_buffer(mdl.get_dataset_buffer(inputs, 0)) == 0
    fails(mdl.execute(model, inputs, short), "not a data buffer")
    for destroy, handle in (
        (mdl.unload, model),
        (mdl.destroy_desc, desc),
        (mdl.destroy_dataset, short),
    ):
        assert destroy(handle) == 0
        fails(destroy(handle), "no longer")


def test_bundles_and_bad_files(tmp_path):
    path = tmp_path / "two.om"
    fails(mdl.load_from_file(str(path))[1], "two.om")
    Bundle([offline(lambda x: x + 1, X), offline(lambda x: -x, X)]).save(path)
    fails(mdl.load_from_file(path)[1], "bundle")
    bundle, ret = mdl.bundle_load_from_file(str(path))
    assert (ret, mdl.bundle_get_model_num(bundle)) == (0, (2, 0))
    model, outputs = mdl.bundle_get_model_id(bundle, 1)[0], dataset(24)
    assert mdl.execute(model, dataset(X), outputs) == 0 and read(outputs)[-1] == -5
    fails(mdl.bundle_get_model_id(bundle, 2)[1], "no index 2")
    fails(mdl.unload(model), "bundle_unload")
    assert mdl.bundle_unload(bundle) == 0
    fails(mdl.execute(model, dataset(X), outputs), "not a model id")
    (cut := tmp_path / "cut.om").write_bytes(path.read_bytes()[:-9])
    assert mdl.bundle_load_from_file(cut) == (0, 100003)


def test_gears_report_the_largest_and_run_the_chosen(load):
    gears = tuple({"input_0": (n, 3)} for n in (4, 1, 2))
    model, desc = load(lambda x: ConcatV2([x, x + 1], 0), ([-1, 3], "float32"), gears=gears)
    assert (mdl.get_input_size_by_index(desc, 0), mdl.get_output_size_by_index(desc, 0)) == (48, 96)
    assert mdl.get_output_dims(desc, 0)[0]["dims"] == [8, 3]
    inputs, outputs = dataset(np.resize(X, 12)), dataset(96)
    index, ret = mdl.get_input_index_by_name(desc, "ascend_mbatch_shape_data")
    fails(mdl.execute(model, inputs, outputs), "is open")
    fails(mdl.set_dynamic_batch_size(model, inputs, index, 3), "no gear")
    assert ret == mdl.set_dynamic_batch_size(model, inputs, index, 1) == 0
    assert mdl.get_cur_output_dims(desc, 0)[0]["dims"] == [2, 3]
    assert mdl.execute(model, inputs, outputs) == 0 and read(outputs)[:7] == [0, 1, 2, 1, 2, 3, 0]


def test_ranges_with_image_sizes_and_with_all_sizes(load):
    inputs = ([1, "h", "w"], "float32"), ([], "float32")
    model, desc = load(lambda x, y: x + y, *inputs, shapes={"input_0": ((1, 1), (1, 2), (1, 3))})
    assert mdl.get_output_size_by_index(desc, 0) == 24
    inputs, outputs = dataset(X, np.float32(10)), dataset(24)
    assert (
        mdl.set_dynamic_hw_size(model, inputs, 0, 2, 1) == mdl.execute(model, inputs, outputs) == 0
    )
    assert read(outputs)[:3] == [10, 11, 0]
    assert mdl.set_input_dynamic_dims(model, inputs, 0, {"dimCount": 3, "dims": [1, 1, 3]}) == 0
    assert mdl.execute(model, inputs, outputs) == 0 and read(outputs)[:4] == [10, 11, 12, 0]
    fails(mdl.set_input_dynamic_dims(model, inputs, 0, {"dims": [1, 1]}), "3 sizes in all")
    fails(mdl.set_dynamic_hw_size(model, inputs, 0, 3, 1), "from 1 to 2")


def test_unbounded_sizes_with_descriptions_and_an_allocated_output(load):
    model, desc = load(lambda x: x[1:] * 2, (["n", 2], "float32"))
    assert mdl.get_input_size_by_index(desc, 0) == mdl.get_output_size_by_index(desc, 0) == 0
    inputs, outputs = dataset(X), dataset(0)
    mdl.set_dataset_tensor_desc(inputs, acl.create_tensor_desc(3, [3, 2], 2), 0)
    fails(mdl.execute(model, inputs, outputs), "must be float32, not int32")
    given = acl.create_tensor_desc(0, [3, 2], 2)
    assert mdl.set_dataset_tensor_desc(inputs, given, 0)[1] == acl.destroy_tensor_desc(given) == 0
    assert mdl.execute(model, inputs, outputs) == 0 and read(outputs) == [4, 6, 8, 10]
    result = mdl.get_dataset_tensor_desc(outputs, 0)
    assert (acl.get_tensor_desc_size(result), acl.get_tensor_desc_num_dims(result)) == (16, 2)
    assert acl.get_tensor_desc_dim_v2(result, 0) == (2, 0) and rt.free(address(outputs)) == 0


def test_copies_and_runs_on_a_stream(load):
    model, _ = load(lambda x, n: x[n], X[0], np.array([0]))
    (stream, _), inputs, outputs = rt.create_stream(), dataset(X[1], 8), dataset(4)
    results = np.zeros(3, np.float32)
    for position, index in enumerate([2, 0, 1]):
        source = util.bytes_to_ptr(np.int64(index).tobytes())
        assert rt.memcpy_async(address(inputs, 1), 8, source, 8, 1, stream) == 0
        assert mdl.execute_async(model, inputs, outputs, stream) == 0
        target = util.numpy_to_ptr(results[position:])
        assert rt.memcpy_async(target, 4, address(outputs), 4, 2, stream) == 0
    assert rt.synchronize_stream(stream) == 0 and results.tolist() == [5, 3, 4]
    assert mdl.execute_async(model, dataset(X[1], np.int64(9)), outputs, stream) == 0
    assert mdl.unload(model) == rt.free(address(outputs)) == 0
    fails(rt.destroy_stream(stream), "9")


def test_formulas_as_the_compiler_writes_them():
    n, m = Symbol("n"), Symbol("/n:0.1")
    for size, want in [
        (2 * n * m - 3, 67),
        (floor_divide(m + 2, 2) * n, 20),
        (maximum(n, m) - minimum(n, 2), 5),
        (Broadcast.build(n, Symbol("a")), 5),
        (n + Symbol("n.count"), -1),
    ]:
        assert evaluate(str(size), {"a": 1, "n": 5, "/n:0.1": 7}) == want
