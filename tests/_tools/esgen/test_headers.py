"""Reading REG_OP headers."""

import math
import random
import re

import pytest

from ge._tools.esgen.c import literal
from ge._tools.esgen.changes import types_in
from ge._tools.esgen.headers import PORT_CLAUSES
from ge._tools.esgen.package import package_files
from ge._tools.esgen.sources import collect
from ge._tools.esgen.tokens import Setup
from ge.error import FileError
from ge.graph import DataType
from ge.graph.attributes import stored_attribute
from ge.graph.prototype import ATTRIBUTE_KINDS, Arity, Attribute, Prototype, Slot

SEEDS = range(300)
NAMES = ["x", "y", "x_num", "else", "from", "class", "_hidden", "T", "INPUT1", "es_results", "ge"]


@pytest.fixture
def read(tmp_path):
    def read(text):
        (path := tmp_path / "ops.h").write_bytes(text if isinstance(text, bytes) else text.encode())
        return collect([path])

    return read


def one(clauses):
    return f"REG_OP(A)\n{clauses}\n.OP_END_FACTORY_REG(A)"


def value_of(kind, draw):
    if kind.startswith("List"):
        return tuple(value_of(kind[4:], draw) for _ in range(draw.randrange(4)))
    return {
        "Int": draw.choice([0, -1, 2**63 - 1, -(2**63), draw.getrandbits(40)]),
        "Float": draw.choice([0.0, -math.inf, draw.gauss() * 10.0 ** draw.randint(-40, 30)]),
        "Bool": draw.random() < 0.5,
        "String": "".join(draw.choices(['"', "\\", ",", ")", "//", "/*", "\n", "é文", "7"], k=3)),
        "Type": draw.choice(list(DataType)),
        "Tensor": None,
    }[kind]


def drawn(draw, name):
    def slots(*arities):
        return tuple(Slot(x, draw.choice(arities)) for x in draw.sample(NAMES, draw.randrange(4)))

    def attribute(name):
        kind, is_required = draw.choice(ATTRIBUTE_KINDS), draw.random() < 0.3
        return Attribute(name, kind, is_required, None if is_required else value_of(kind, draw))

    outputs, subgraphs = (slots(Arity.REQUIRED, Arity.DYNAMIC) for _ in range(2))
    attributes = tuple(map(attribute, draw.sample(NAMES, draw.randrange(6))))
    return Prototype(name, "", slots(*Arity), outputs, attributes, subgraphs)


def written(prototype, draw):
    """With its groups of clauses interleaved, and anything harmless between the tokens."""
    clauses, groups = {place: word for word, place in PORT_CLAUSES.items()}, []
    for group in ("inputs", "outputs", "subgraphs"):
        forms = ['"T"', "TensorType({DT_A, DT_B,})", "TensorType::({DI_X)", "ge::TensorType::ALL()"]
        types = [] if group == "subgraphs" else [",", draw.choice(forms)]
        groups.append(
            [[clauses[group, x.arity], "(", x.name, *types] for x in getattr(prototype, group)]
        )
    groups.append([])
    for x in prototype.attributes:
        words = ["REQUIRED_ATTR" if x.required else "ATTR", "(", x.name, ",", x.kind]
        if not x.required:
            words += [",", "Tensor()" if x.kind == "Tensor" else literal(x.kind, x.default, "ge::")]
        groups[-1].append(words)
    tokens = ["REG_OP", "(", prototype.name, ")"]
    while left := [group for group in groups if group]:
        tokens += [".", *draw.choice(left).pop(0), ")"]
    tokens += [".", "OP_END_FACTORY_REG", "(", prototype.name, ")", draw.choice(["", ";"])]
    gaps = ["", "", " ", "\n  ", "\r\n\t", " \\\n", "/* .INPUT(z, 注释) */", '// REG_OP(B) "\n']
    return "".join(token + draw.choice(gaps) for token in tokens) + "\n"


def compared(prototype):
    attributes = [
        (x.name, x.kind, x.required, x.default is None or stored_attribute(x.default))
        for x in prototype.attributes
    ]
    return prototype.name, prototype.inputs, prototype.outputs, attributes, prototype.subgraphs


def test_generated_prototypes_are_read_back(read):
    for seed in SEEDS:
        draw = random.Random(seed)
        prototypes = [drawn(draw, name) for name in ("A", "B2")]
        found = read("namespace ge {\n" + "".join(written(x, draw) for x in prototypes) + "}")
        assert list(map(compared, found)) == list(map(compared, prototypes)), seed
        exec(package_files(found, "all", "", {})["es_all_ops.py"], {})


def test_damage_is_a_clear_error_or_leaves_valid_prototypes(read):
    refused = 0
    for seed in range(5 * len(SEEDS)):
        draw = random.Random(seed)
        text = written(drawn(draw, "A"), draw)
        start = draw.randrange(len(text))
        patch = draw.choice(
            ["", "(", ")", "{", "}", ",", '"', "/*", "\n#if X\n", "\n#endif\n", "-", "\\", "\ufffd"]
        )
        try:
            found = read(text[:start] + patch + text[start + draw.choice([0, 1, 3, 20, 10**6]) :])
        except FileError as error:
            assert re.match(r".*ops\.h:\d+: \w|.*ops\.h:\d+: #", str(error)), seed
            refused += 1
        else:
            exec(package_files(found, "all", "", {})["es_all_ops.py"], {})
    assert refused > 2 * len(SEEDS)


@pytest.mark.parametrize(
    ("kind", "text", "want"),
    [
        ("Int", "-1", -1), ("Int", "0x1F", 31), ("Int", "010", 8), ("Int", "1'000LL", 1000),
        ("Int", "ge::DT_INT32", 3), ("Int", "-7 / 2", -3), ("Int", "{}", 0), ("Int", "LIMIT", 6),
        ("Float", "1", 1.0), ("Float", "1.0f", 1.0), ("Float", "1e-5f", 1e-5),
        ("Float", "1E-8", 1e-8), ("Float", "static_cast<float>(0.8)", 0.8),
        ("Float", "(float)1 / 4", 0.25), ("Float", "1 / 4", 0.0),
        ("Float", "0.1234567890123", 0.1234567890123), ("Bool", "0", False), ("Bool", "true", True),
        ("Type", "DT_FLOAT16", DataType.DT_FLOAT16), ("Tensor", "ge::Tensor()", None),
        ("String", '""', ""), ("String", r'"a,b)" "\x41\n\u4e2d"', "a,b)A\n中"),
        ("ListInt", "{}", ()), ("ListInt", "{1, 1,}", (1, 1)), ("ListString", '{"a"}', ("a",)),
        ("ListListInt", "{{}, {}}", ((), ())), ("ListFloat", "{1.f / 4, 1.f / 8}", (0.25, 0.125)),
        ("ListInt", "ge::UNKNOWN_SHAPE", (-1,)), ("ListInt", "ge::UNKNOWN_RANK", (-2,)),
    ],
)  # fmt: skip
def test_defaults(read, kind, text, want):
    (prototype,) = read("#define LIMIT (2 * 3)\n" + one(f".ATTR(a, {kind}, {text})"))
    assert repr(prototype.attributes[0].default) == repr(want)


@pytest.mark.parametrize(
    ("text", "want"),
    [
        ("TensorType({DT_INT32, DT_INT64})", "INT32 INT64"), ('"T"', "INT8"), ("MINE", "UINT8"),
        ("TensorType::IndexNumberType()", "INT32 INT64"), ("DT_INT8", "INT8"),
        ("TensorType({FLOAT, DT_BOOL,})", "FLOAT FLOAT16 BF16 BOOL"),
        ("ge::TensorType(DT_FLOAT32)", "FLOAT"), ("TensorType{(DT_BFLOAT16)}", "BF16"),
        ("TensorType::({DT_Int32, DI_UINT16})", ""), ('"P"', ""),
    ],
)  # fmt: skip
def test_types(read, text, want):
    symbols = '.DATATYPE(T, ListTensorType({DT_INT8})).DATATYPE(P, Promote({"T1", "T2"}))'
    (prototype,) = read(
        "#define MINE TensorType({DT_UINT8})\n" + one(f".INPUT(x, {text}){symbols}")
    )
    assert types_in(prototype.inputs[0].types) == {f"DT_{name}" for name in want.split()}


HEADER = """/* Copyright 版权 */
#include "graph/operator_reg.h"
#define MAKE(name) REG_OP(name) \\
    .INPUT(x, T)
#if 0
REG_OP(Dead) it isn't
#endif
namespace ge {
const char *text = "REG_OP(Quoted)";
/**
 * @brief Adds \"\"\" one. \\n
 * @par Inputs: x
 */
#ifndef OPS_PROTO_DEF_A
#define OPS_PROTO_DEF_A
REG_OP(A).INPUT(x, T).OUTPUT(x, T).OP_END_FACTORY_REG(A);
#endif
#ifndef OPS_PROTO_DEF_A
REG_OP(A).OP_END_FACTORY_REG(A)
#endif
}
"""


def test_a_header_as_people_save_it(read):
    (clean,) = read(HEADER)
    assert (clean.name, clean.documentation, clean.inputs) == ("A", 'Adds """ one.', (Slot("x"),))
    for data in (HEADER.encode("utf-8-sig"), HEADER.encode("gbk"), HEADER.replace("\n", "\r\n")):
        assert read(data) == [clean]
    with pytest.raises(FileError, match="UTF-16"):
        read(HEADER.encode("utf-16"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (one(".INPT(x, T)"), r':2: there is no clause INPT \(is it "INPUT"\?\)'),
        (one(".INPUT(x, T\n.OUTPUT(y, T)"), ":2: INPUT lacks a closing"),
        (one(".INPUT(x)"), ":2: INPUT takes a name and types"),
        (one(".INPUT(x, T)\n.OPTIONAL_INPUT(x, T)"), ":3: A has two inputs named x"),
        (one(".ATTR(a, int, 1)"), ':2: attribute a has no known type: "int"'),
        (one(".ATTR(a, Int)"), ":2: ATTR takes a name, a type and a default"),
        (one(".ATTR(a, Int, 1.5)"), ":2: the default of a: 1.5 is no Int"),
        (one(".ATTR(a, Int, kLimit)"), "kLimit is not a constant"),
        (one(".ATTR(a, Int, 1 / 0)"), "has no value"),
        (one('.ATTR(a, String, "文")').encode("gbk"), "not UTF-8"),
        (one(f".ATTR(a, ListInt, {'{' * 10**4}{'}' * 10**4})"), "nested more than"),
        (one("#if VERSION > 2\n.INPUT(x, T)\n#endif"), ":3: the prototype depends on an #if"),
        ("\nREG_OP(A).INPUT(x, T)", ":2: this prototype never reaches"),
        ("REG_OP(A)\n.OP_END_FACTORY_REG(B)", ":2: A ends as B"),
        ("\n\n/* REG_OP", ":3: this comment is never closed"),
        (
            "".join(f"#define M{n} M{n + 1} M{n + 1}\n" for n in range(60)) + one(".INPUT(x, M0)"),
            "too many",
        ),
        ("#if 0\n" + one(""), "ends before an #endif"),
    ],
    ids=range(17),
)
def test_errors_name_the_line(read, text, message):
    with pytest.raises(FileError, match=message):
        read(text)


def test_an_operator_that_several_files_define(tmp_path):
    for name, clauses in (
        ("a.h", ".INPUT(x, T)"),
        ("b.h", ".INPUT(x, U)"),
        ("0/experimental/c.h", ""),
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f'#include "a.h"\n{one(clauses)}')
    assert [len(each.inputs) for each in collect([tmp_path])] == [1]
    (tmp_path / "d.h").write_text(one(".INPUT(z, T)"))
    with pytest.raises(FileError, match=r"d\.h:1: A differs from its definition at .*a\.h:2"):
        collect([tmp_path])
    assert collect([tmp_path], excluded=["A"]) == []


@pytest.mark.parametrize(
    ("condition", "want"),
    [
        ("BIG", 8), ("!BIG", 2), ("defined(A) || defined B", 2), ("defined(BIG) && !defined(A)", 8),
        ("(BIG + 1 >= 2) == 1", 8), ("__cplusplus < 201103L", 2), ("GIVEN != 3", 2), ("FLAG", 8),
        ("UNKNOWN > 2", None), ("HAS(x)", None), ("(1", None), ("1 | 2", None),
    ],
)  # fmt: skip
def test_conditions(tmp_path, condition, want):
    (tmp_path / "limits.h").write_text(f"#if {condition}\n#define N 8\n#endif")
    (path := tmp_path / "ops.cc").write_text(
        "#define BIG 1\n#include <limits.h>\n#ifndef N\n#define N 2\n#endif\n"
        + one(".ATTR(n, Int, N)")
    )
    setup = Setup([tmp_path], ["GIVEN=3", "FLAG"])
    if want:
        assert collect([path], setup)[0].attributes[0].default == want
    else:
        with pytest.raises(FileError, match=":7: N depends on an #if"):
            collect([path], setup)
