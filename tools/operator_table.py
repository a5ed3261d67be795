"""Write the page of operators, from the definitions and the ONNX converters, to the given path."""

import ast
import contextlib
import inspect
import sys
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace

import onnx

from ge.error import GeError
from ge.es import GraphBuilder
from ge.frontends.onnx.converters import CONVERTERS
from ge.graph.prototype import Arity
from ge.ops import DEFINITIONS

INTRODUCTION = """\
# Operators

`make generate` writes this page from the definitions in `ge.ops` and from the ONNX converters.
Each operator is a function of `ge.es.all`, whose docstring gives its attributes and defaults.

- **Ours** marks an operator that GE does not have.
- **Signature** lists the inputs, then the attributes, then the outputs. `x?` is optional and `*x` a
  list. Subgraphs are in braces.
- **Types** are those that the data operands may have once they are promoted to one. An operator on
  floats or on booleans converts any other type. A dash means that it checks each operand itself.
- **From ONNX** names the ONNX operators whose import may use it.
"""
MARKS = {Arity.REQUIRED: "{}", Arity.OPTIONAL: "{}?", Arity.DYNAMIC: "*{}"}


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
    with contextlib.suppress(GeError, TypeError, ValueError):
        converter.function(*arguments, **keywords)
    return built


def onnx_users():
    users = defaultdict(set)
    for name, versions in CONVERTERS.items():
        for opset, converter in versions.items():
            for used in {*named_by(converter.function, set()), *built_by(converter, name, opset)}:
                users[used].add(name)
    return users


def signature(prototype):
    inputs, outputs, subgraphs = (
        [MARKS[slot.arity].format(slot.name) for slot in slots]
        for slots in (prototype.inputs, prototype.outputs, prototype.subgraphs)
    )
    ports = ", ".join([*inputs, *(f"{{{name}}}" for name in subgraphs)])
    attributes = ", ".join(each.name for each in prototype.attributes)
    return f"`({'; '.join(filter(None, (ports, attributes)))}) -> {', '.join(outputs) or '()'}`"


def our_sections():
    families, users = defaultdict(list), onnx_users()
    for name, definition in sorted(DEFINITIONS.items()):
        module = inspect.getmodule(definition.lower) if definition.lower else None
        cells = [
            name,
            "ours" * definition.prototype.ours,
            signature(definition.prototype),
            definition.rule.description if definition.rule else "-",
            ", ".join(sorted(users[name])),
        ]
        title = module.__name__.rpartition(".")[2].replace("_", " ") if module else "not compiled"
        families[title].append(f"| {' | '.join(cells)} |")
    for title, rows in sorted(families.items()):
        head = ["| Operator | Ours | Signature | Types | From ONNX |", "|---|---|---|---|---|"]
        yield "\n".join([f"## {title.capitalize()}", "", *head, *rows, ""])


def standard_section():
    expanded, refused = [], []
    for schema in onnx.defs.get_all_schemas():
        name = ".".join(filter(None, (schema.domain, schema.name)))
        if name not in CONVERTERS:
            has_body = schema.has_function or schema.has_context_dependent_function
            (expanded if has_body else refused).append(name)
    return f"""\
## The other operators of ONNX {onnx.__version__}

These have no converter, and run through the function body that the standard gives them. A body that
uses a refused operator is refused too.

{", ".join(sorted(expanded))}.

These are refused:

{", ".join(sorted(refused))}.
"""


if __name__ == "__main__":
    Path(sys.argv[1]).write_text("\n".join([INTRODUCTION, *our_sections(), standard_section()]))
