"""Small files that ask for too much. `python -m trust.excesses` prints what becomes of each.

It runs under the fuzzer's cap on memory, and stops before code is generated.
"""

import json
import tempfile
import time
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
from graph_samples import body
from support import graph_of, onnx_model
from trust.bad_files import Hang, Lowered, cap_memory, capped_time
from trust.originals import LOCAL, air_of, sparse_tensor

import ge
from ge._compat.building import Settings
from ge._tools.esgen.history import read_operators
from ge._tools.esgen.sources import collect
from ge.error import GeError
from ge.es import all as ops
from ge.generator import read_single_operators
from ge.graph.files.schema import ModelDef

MOST_SECONDS = 5
PLANNED = "it was planned"  # nothing of its size is made while compiling


def compiled(name, content, folder):
    return read(ge.compile, name, content, folder)


def read(reader, name, content, folder):
    content = content() if callable(content) else content
    (path := folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    reader(path)


def from_onnx(nodes, constants="", functions="", x="float[2]", edit=lambda model: None):
    def content():
        held = f"<{constants}>" * bool(constants)
        model = onnx_model(f"g ({x} x) => (y) {held} {{ {nodes} }} {functions}")
        edit(model)
        return model.SerializeToString()

    return partial(compiled, "m.onnx", content)


def chain(count, calls, last="y = Neg(x)", step="{} = local.F{}({})"):
    """Functions F0 to F`count`, each of which calls the next once or twice."""
    pairs = [("y", "x")] if calls == 1 else [("t", "x"), ("y", "t")]
    bodies = ["\n".join(step.format(y, n + 1, x) for y, x in pairs) for n in range(count)]
    return "".join(f"{LOCAL} F{n} (x) => (y) {{ {x} }}" for n, x in enumerate([*bodies, last]))


def repeated(count, step, first="x"):
    """`step` makes v{n} of v{m}."""
    steps = (step.format(n=n + 1, m=n) for n in range(count))
    return "\n".join([f"v0 = Identity({first})", *steps, f"y = Identity(v{count})"])


def nested_loops(depth):
    inner = "y = Neg(x)"
    for n in range(depth):
        inner = f"""y = Loop(trips, "", x) <body = b{n} (int64 i, bool on, x) => (again, y) {{
            again = Identity(on)  {inner} }}>"""
    return inner


def graph_arguments(depth):
    """A function that has its argument as eight branches, given a graph that calls it again."""
    inner = "y = Neg(x)"
    for n in range(depth):
        inner = f"y = local.Use<part = p{n} () => (y) {{ {inner} }}>(x)"
    use = "v{n} = If<then_branch: graph = @part, else_branch: graph = @part>(v{m})"
    return from_onnx(inner, functions=f"{LOCAL} Use <part> (x) => (y) {{ {repeated(4, use)} }}")


def sparse(*shapes):
    def edit(model):
        tensors = (sparse_tensor(f"w{n}", shape) for n, shape in enumerate(shapes))
        model.graph.sparse_initializer.extend(tensors)

    return from_onnx("y = Add(x, w0)", edit=edit)


def from_tensorflow(nodes, functions=()):
    x = "node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }"
    library = "".join(
        f"""function {{ signature {{ name: 'f{n}' input_arg {{ name: 'a' }}
            output_arg {{ name: 'r' }} }} {nodes} ret {{ key: 'r' value: '{result}' }} }}"""
        for n, (nodes, result) in enumerate(functions)
    )
    return partial(compiled, "m.pbtxt", f"{x} {nodes} library {{ {library} }}")


def tensorflow_chain(count, calls):
    call = "node_def {{ name: '{}' op: 'f{}' input: '{}' }}".format
    bodies = [call("c", n + 1, "a") + call("d", n + 1, "c:r:0") for n in range(count)]
    functions = [(each, "c:r:0" if calls == 1 else "d:r:0") for each in bodies]
    return from_tensorflow("node { name: 'y' op: 'f0' input: 'x' }", [*functions, ("", "a")])


def tensorflow_constants(count, size):
    tensor = f"dtype: DT_FLOAT tensor_shape {{ dim {{ size: {size} }} }} float_val: 1"
    node = "node {{ name: 'c{}' op: 'Const' attr {{ key: 'value' value {{ tensor {{ {} }} }} }} }}"
    nodes = "".join(node.format(n, tensor) for n in range(count))
    inputs = " ".join(f"input: 'c{n}'" for n in range(count))
    return from_tensorflow(f"{nodes} node {{ name: 'y' op: 'AddN' {inputs} }}")


def from_air(function, edit=lambda ops: None):
    def content():
        model = ModelDef.FromString(air_of(graph_of(function, ((2,), np.float32))))
        edit({op.type: op for op in model.graph[0].op})
        return model.SerializeToString()

    return partial(compiled, "m.air", content)


def nested_calls(depth, x):
    inner = body(f"g{depth}", lambda x: nested_calls(depth - 1, x)) if depth else None
    return ops.PartitionedCall([x], 1, inner)[0] if inner else -x


def variable(x, size):
    return ops.ReduceSum(x.get_owner_builder().create_variable(0, "v").set_shape([size]), [0])


def kernel(size):
    text = f'{{"version":1,"name":"k","sizes":["a","b","c"],"axes":[["z",{size}]],"nodes":[]}}'
    return from_air(lambda x: ops.AscGraph([x], 1, ascgraph=text))


def header(text):
    return partial(read, lambda path: collect([path]), "ops.h", text)


def prototype(clauses):
    return f"REG_OP(A)\n{clauses}\n.OP_END_FACTORY_REG(A)\n"


def options(**texts):
    return lambda folder: Settings.parse(texts)


def includes(folder):
    for n in range(40):
        (folder / f"{n}.h").write_text(f'#include "{n + 1}.h"')
    collect([folder / "0.h"])


_ONES = ", ".join(["1"] * 33)
_HUGE, _LARGE = (f"int64[2] s = {{{2**bits}, {2**bits}}}" for bits in (31, 18))
_DOUBLING = "".join(f"#define M{n} M{n + 1} M{n + 1}\n" for n in range(11)) + "#define M11\n"
_SQUARING = """t{n} = Transpose(v{m})  u{n} = Mul(v{m}, t{n})  v{n} = Flatten<axis = 0>(u{n})"""
_KILOBYTES = "y = Constant<value_ints = [" + ", ".join(["1"] * 4000) + "]>()"
_RANK, _SIZE = "rank 33, above the limit of 32", r"above the limit of 2\*\*48 elements"
_DEEP, _NODES = "nested more than 32 deep", "more than 2,000,000 nodes"
_BYTES, _OUTPUTS = "expand to over 2 GiB", "more than the limit of 65,536"

EXCESSES = {
    "rank of an input": (from_onnx("y = Neg(x)", x=f"float[{_ONES}]"), f'input "x" has {_RANK}'),
    "rank of a weight": (from_onnx("y = Identity(w)", f"float[{_ONES}] w = {{1}}"), _RANK),
    "rank of a result": (from_onnx("y = Expand(x, s)", f"int64[33] s = {{{_ONES}}}"), "rank 33"),
    "rank that doubles": (
        from_onnx(repeated(40, "v{n} = Gather(v{m}, v{m})"), x="int64[1, 1]"),
        "Gather.*rank 33",
    ),
    "rank in an option": (options(input_shape="x:" + "1," * 10**5), "rank 100000, above"),
    "size of an input": (from_onnx("y = Neg(x)", x=f"float[{2**32}, {2**32}]"), _SIZE),
    "size in an option": (options(input_shape=f"x:{2**48 + 1}"), r"outside 0 to 2\*\*48"),
    "gears": (options(dynamic_batch_size=",".join(map(str, range(1, 999)))), "more than 256"),
    "ConstantOfShape": (from_onnx("y = ConstantOfShape(s)", _HUGE), f"Fill.*{_SIZE}"),
    "Tile": (from_onnx("y = Tile(x, s)", _HUGE, x="float[1, 1]"), f"Tile.*{_SIZE}"),
    "Range": (
        from_onnx("y = Range(one, end, one)", f"int64 one = {{1}}, int64 end = {{{2**62}}}"),
        f"Range.*{_SIZE}",
    ),
    "Range of floats": (
        from_onnx("y = Range(one, end, one)", "float one = {1}, float end = {1e18}"),
        f"Range.*{_SIZE}",
    ),
    "a large fill": (from_onnx("t = ConstantOfShape(s)  y = Exp(t)", _LARGE), PLANNED),
    "a large fill as a weight": (
        from_onnx("w = ConstantOfShape(s)  y = MatMul(x, w)", _LARGE, x=f"float[4, {2**18}]"),
        PLANNED,
    ),
    "a large fill as a shape": (
        from_onnx("t = ConstantOfShape<value = int64[1] {1}>(s)  y = Reshape(x, t)", _LARGE),
        "too long to hold sizes",
    ),
    "a constant that doubles": (
        from_onnx(
            repeated(40, "n{n} = Neg(v{m})  v{n} = Concat<axis = 0>(v{m}, n{n})", "w"),
            "float[2] w = {1, 2}",
        ),
        PLANNED,
    ),
    "a size that is squared": (
        from_onnx(
            "u = Pad(x, pads)  w = Flatten<axis = 0>(u)  " + repeated(20, _SQUARING, "w"),
            "int64[4] pads = {1, 1, 1, 1}",
            x="float[a, b]",
        ),
        "multiply out to more than 65,536 terms",
    ),
    "a sparse weight": (sparse([2**40]), f'"w0".*{_BYTES}'),
    "many sparse weights": (sparse(*[[2**27]] * 50), f'"w4".*{_BYTES}'),
    "a repeated value": (tensorflow_constants(1, 2**40), f'"c0".*{_BYTES}'),
    "many repeated values": (tensorflow_constants(50, 2**27), f'"c4".*{_BYTES}'),
    "a constant in each call": (from_onnx("y = local.F0(x)", "", chain(18, 2, _KILOBYTES)), _BYTES),
    "a variable": (from_air(partial(variable, size=2**46)), 'Variable "v"'),
    "outputs of an ONNX Split": (from_onnx(f"y = Split<num_outputs = {2**31}>(x)"), _OUTPUTS),
    "outputs of a TensorFlow Unpack": (
        from_tensorflow(
            "node { name: 'y' op: 'Unpack' input: 'x' attr { key: 'num' value { i: 999999999 }}}"
        ),
        _OUTPUTS,
    ),
    "outputs of a stored Split": (
        from_air(
            lambda x: ops.SplitD(ops.Tile(x, [2**30]), split_dim=0, num_split=2),
            lambda ops: setattr(ops["SplitD"].attr["num_split"], "i", 2**30),
        ),
        "has 2 outputs but computes 1073741824",
    ),
    "ONNX functions that double": (from_onnx("y = local.F0(x)", "", chain(30, 2)), _NODES),
    "ONNX graphs as arguments": (graph_arguments(10), _NODES),
    "ONNX functions in a chain": (from_onnx("y = local.F0(x)", "", chain(2000, 1)), _DEEP),
    "ONNX functions in a chain, from its end": (
        from_onnx(
            "".join(f"t{n} = local.F{n}(x)\n" for n in range(600, 0, -20)) + "y = local.F0(x)",
            functions=chain(600, 1),
        ),
        _DEEP,
    ),
    "ONNX loops": (from_onnx(nested_loops(12), "int64 trips = {2}"), "nested more than 8 deep"),
    "TensorFlow functions that double": (tensorflow_chain(30, 2), _NODES),
    "TensorFlow functions in a chain": (tensorflow_chain(500, 1), _DEEP),
    "stored subgraphs": (from_air(partial(nested_calls, 40)), _DEEP),
    "a text dump": (
        partial(compiled, "m.txt", "op { " + 'attr { key: "k" value { g { op { ' * 10**4),
        "nested too deeply",
    ),
    "a nested size": (kernel('["+",' * 10**5 + "1" + "]" * 10**5), "nested more than 100 deep"),
    "a product of sums": (kernel('["*"' + ',["+","a","b","c",1]' * 200 + "]"), "256 terms"),
    "a single operator": (
        partial(read, read_single_operators, "op.json", "[" * 10**6),
        "nested more than 100 deep",
    ),
    "a registry": (
        partial(read, read_operators, "operators.json", "[" * 500 + "]" * 500),
        "nested more than 100 deep",
    ),
    "a header's size": (header(lambda: " " * (2**24 + 1)), "larger than 16 MiB"),
    "a header's brackets": (header(prototype(f".ATTR(a, Int, {'(' * 9999}1{')' * 9999})")), _DEEP),
    "a header's conditions": (header("#if 1\n" * 10**4), "ops.h:33: conditions are nested too"),
    "a header's includes": (includes, _DEEP),
    "a header's clauses": (header(prototype(".INPUT(x, T)\n" * 2000)), "more than 1024 clauses"),
    "a header's macros": (header(_DOUBLING + "#if M0\n#endif\n" * 10**4), "over 500,000"),
    "a header's quotes": (header(prototype('"' + r"\"" * 10**6)), "ops.h:2: expected a clause"),
}  # fmt: skip


def outcome(action):
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch("ge._compiler.cpu.generate.Storage", side_effect=Lowered),
    ):
        try:
            with capped_time(MOST_SECONDS):
                action(Path(folder))
        except Lowered:
            return PLANNED
        except GeError as error:
            return str(error)
        except (Exception, Hang) as problem:
            return f"FAULT {type(problem).__name__}"
    return "it was accepted"


if __name__ == "__main__":
    cap_memory()
    for name, (action, _) in EXCESSES.items():
        started = time.process_time()
        print(json.dumps([name, outcome(action), round(time.process_time() - started, 2)]))
