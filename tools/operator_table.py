"""Write the page of operators, from the definitions and the ONNX converters, to the given path."""

import ast
import contextlib
import inspect
import sys
import textwrap
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace

import onnx

from ge.error import GeError
from ge.es import GraphBuilder
from ge.frontends.onnx.converters import CONVERTERS
from ge.ops import DEFINITIONS

INTRODUCTION = """\
# Operators

Each operator but Switch and Merge is a function of `ge.es.all`, and `help(ge.es.all.Conv2D)` gives
its signature and meaning. Operators in *italics* are ours, and the rest are GE's. `make generate`
writes this page.

Operators are grouped by the types that their operands may have after promotion. An operator on
floats or booleans converts other types. One with per-operand types checks each operand separately.
"""
# By the package of `ge.ops` that defines the operator.
FAMILIES = {
    "maths": "Mathematics",
    "arrays": "Arrays",
    "nn": "Neural networks",
    "transformer": "Transformers",
    "cv": "Images",
    "learning": "Classical machine learning",
    "quantised": "Quantisation",
    "flow": "Control flow, variables and collectives",
    "ascir": "ASCIR",
}
UNCONFIRMED = """\
## Unconfirmed meanings

Nothing was compared with an Ascend device. GE's documents leave these points open, so they are our
reading.

| Operator | Our reading |
|---|---|
| `BNTrainingUpdate` | The running variance takes the unbiased one, as PyTorch's does. |
| `Bitcast` | `keep_dim` scales the last axis. |
| `Conv2DTranspose`, its `D` and 3D forms | An `input_size` of zeros is computed from `x`. |
| `Dropout`, `Multinomial`, `STFT` | The attributes' defaults. `STFT` does not centre its frames. |
| `GroupedMatmulFinalizeRouting` | `bias` is added after the scales and before `logit`. |
| `LpNormV2` | `epsilon` has no effect. |
| `MoeGatingTopK` | The chosen shares are divided by their sum also after a softmax. |
| `ROIAlign` | `roi_end_mode` 2 shifts by half a pixel. |
| `ReduceStdWithMean` | `invert` adds `epsilon`. `unbiased=False` drops `correction`. |
| Attention | With `quant_scale2` the result is int8, whatever the scale's type. |

GE's `Compress`, which packs weights for Ascend's hardware, is refused.
"""
MOST_COUNTERPARTS = 2  # a longer list is a decomposition, which tells a reader little


def named_by(function, seen):
    """The operators that a converter, or a helper of it, names as `ops.Name`."""
    seen.add(function)
    for node in ast.walk(ast.parse(inspect.getsource(function))):
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "ops":
            yield node.attr
        helper = function.__globals__.get(node.id) if isinstance(node, ast.Name) else None
        if inspect.isfunction(helper) and helper not in seen and "ops" in helper.__globals__:
            yield from named_by(helper, seen)


def built_by(converter, name, opset):
    """The operators that a converter builds by default, which it may choose from a table."""
    builder, built, arguments, keywords = GraphBuilder(name), set(), [], {}
    apply = builder.apply

    def record(op_type, *rest):
        built.add(op_type)
        return apply(op_type, *rest)

    builder.apply = record
    for each in converter.signature.parameters.values():
        if each.name == "site":
            op_type = name.rpartition(".")[2]
            keywords["site"] = SimpleNamespace(
                builder=builder, op_type=op_type, opset=opset, output_count=1, captured=[]
            )
        elif each.kind is not each.KEYWORD_ONLY and each.default is each.empty:
            arguments.append(builder.create_input(len(arguments)))
    # One that needs attributes stops early, and `named_by` then tells the rest.
    with contextlib.suppress(GeError, AttributeError, TypeError, ValueError):
        converter.function(*arguments, **keywords)
    return built


def with_counterparts(name):
    used = set()
    for opset, converter in CONVERTERS[name].items():
        used |= {*named_by(converter.function, set()), *built_by(converter, name, opset)}
    used &= DEFINITIONS.keys()
    if "." in name or name in used or not 0 < len(used) <= MOST_COUNTERPARTS:
        return name
    return f"{name} ({', '.join(sorted(used))})"


def listing(names, start="", indent=""):
    text = f"{start}{', '.join(names)}."
    return textwrap.fill(text, 100, subsequent_indent=indent, break_long_words=False)


def our_sections():
    families = {title: defaultdict(list) for title in FAMILIES.values()}
    for name, definition in sorted(DEFINITIONS.items()):
        package = definition.lower.__module__.split(".")[2]
        # Switch and Merge are in `core`, because lowering itself handles them.
        family = families[FAMILIES["flow" if package == "core" else package]]
        types = definition.rule.description if definition.rule else "per-operand types"
        family[types].append(f"*{name}*" if definition.prototype.ours else name)
    for title, family in families.items():
        items = [listing(family[x], f"- **{x.capitalize()}:** ", "  ") for x in sorted(family)]
        yield "\n".join([f"## {title}", "", *items, ""])


def converted_section():
    return f"""\
## ONNX operators

These operators have converters. Where the import may use just one or two operators of another name,
those follow in parentheses.

{listing(map(with_counterparts, sorted(CONVERTERS)))}
"""


def standard_section():
    expanded, refused = [], []
    for schema in onnx.defs.get_all_schemas():
        name = ".".join(filter(None, (schema.domain, schema.name)))
        if name not in CONVERTERS:
            has_body = schema.has_function or schema.has_context_dependent_function
            (expanded if has_body else refused).append(name)
    return f"""\
## The other operators of ONNX {onnx.__version__}

These operators run through their function bodies in the standard, unless a body uses a refused one.

{listing(sorted(expanded))}

These operators are refused:

{listing(sorted(refused))}
"""


if __name__ == "__main__":
    sections = [INTRODUCTION, *our_sections(), UNCONFIRMED, converted_section(), standard_section()]
    Path(sys.argv[1]).write_text("\n".join(sections))
