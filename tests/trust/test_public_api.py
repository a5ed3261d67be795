"""The public names, signatures and flags are those in public_api.txt.

After a deliberate change, `python tests/trust/test_public_api.py` writes that file again.
"""

import difflib
import enum
import importlib
import inspect
import subprocess
import sys
from pathlib import Path

SNAPSHOT = Path(__file__).with_name("public_api.txt")
PACKAGES = """
    ge ge.allocator ge.ascir ge.ascir.dtypes ge.ascir.ops ge.ascir.terse ge.custom_op ge.distributed
    ge.error ge.es ge.es.all ge.es.graph_builder ge.es.tensor_holder ge.es.tensor_like
    ge.frontends.onnx.backend ge.frontends.tensorflow ge.ge_global ge.ge_global.geapi ge.generator
    ge.graph ge.graph.graph ge.graph.node ge.graph.operator ge.graph.tensor ge.graph.tensor_desc
    ge.graph.types ge.offline_compile ge.onnx_plugin ge.onnxruntime ge.onnxruntime.backend ge.ops
    ge.passes ge.passes.base ge.passes.bootstrap ge.passes.pattern ge.pyatc ge.runtime ge.session
    ge.session.session ge.torch_backend ge.utils acl acl.mdl acl.rt acl.util
    ais_bench.infer.interface
"""
OPERATOR_PACKAGES = ("cv", "hcom", "math", "nn", "transformer")  # each has all of ge.es.all
# Python adds methods of its own to some classes, and which ones depends on its version.
SPECIAL = """
    abs add array bool call contains dlpack enter exit float ge getitem gt index int iter le len lt
    matmul mul neg pow radd rmatmul rmul rpow rsub rtruediv setitem sub truediv
"""


class Text(str):
    __repr__ = str.__str__


def is_ours(value):
    return getattr(value, "__module__", "").partition(".")[0] in ("ge", "acl", "ais_bench")


def shown(value):
    """Text that holds no address, and nothing that Python or NumPy may print differently."""
    if isinstance(value, enum.Enum):
        return Text(value.name)
    if isinstance(value, list | tuple):
        return [*map(shown, value)]
    is_plain = value is None or isinstance(value, int | float | str)
    return value if is_plain else Text("...")


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    bare = [
        each.replace(annotation=each.empty, default=each.empty)
        if each.default is each.empty
        else each.replace(annotation=each.empty, default=shown(each.default))
        for each in parameters
    ]
    return str(inspect.Signature(bare))


def members(kind):
    found, special = {}, {f"__{name}__" for name in ["init", *SPECIAL.split()]}
    for base in filter(is_ours, reversed(kind.__mro__)):
        found |= dict.fromkeys(inspect.get_annotations(base)) | vars(base)
    for name in sorted(x for x in found if not x.startswith("_") or x in special):
        member = getattr(found[name], "__func__", found[name])
        yield f"    {name}{signature(member) if inspect.isfunction(member) else ''}"


def described(name, value):
    if inspect.isclass(value) and issubclass(value, enum.Enum):
        yield f"  enum {name}"
        yield from (f"    {key} = {shown(x.value)!r}" for key, x in value.__members__.items())
    elif inspect.isclass(value) and hasattr(value, "_fields"):
        yield f"  tuple {name}({', '.join(value._fields)})"
    elif inspect.isclass(value) and is_ours(value):
        bases = [x.__name__ for x in value.__bases__ if x is not object and not is_ours(x)]
        if issubclass(value, Exception):
            bases = [x.__name__ for x in value.__bases__]
        yield f"  class {name}" + f"({', '.join(bases)})" * bool(bases)
        yield from members(value)
    elif inspect.isfunction(value):
        yield f"  {name}{signature(value)}"
    else:
        yield f"  {name}" + f" = {value!r}" * (name.isupper() and type(value) in (int, str))


def public_names(module):
    """Its `__all__`, or else the classes, functions and constants that it defines itself."""
    if hasattr(module, "__all__"):
        return sorted(module.__all__)
    source = inspect.getsource(module)
    starts = ("\nclass {}(", "\nclass {}:", "\ndef {}(", "\n{} = ", "\n{}: ")
    names = (name for name in vars(module) if not name.startswith("_"))
    return sorted(x for x in names if any(start.format(x) in source for start in starts))


def python_lines():
    homes = {}
    for package in PACKAGES.split():
        yield package
        for name in public_names(module := importlib.import_module(package)):
            value, own = getattr(module, name), f"{package}.{name}"
            home = homes.setdefault(value, own) if inspect.isclass(value) else own
            if package == "ge.ascir.ops":  # they have one base class, and differ in their ports
                operator = value.definition
                yield f"  {name}({', '.join([*operator.ports, *operator.attributes])})"
            else:
                yield from described(name, value) if home == own else [f"  {name} is {home}"]


def command_lines():
    import typer

    from ge._compat.building import KEYS
    from ge._tools.atc.modes import FLAGS
    from ge._tools.cli.main import app
    from ge._tools.esgen.command import _parser

    for name, command in sorted(typer.main.get_command(app).commands.items()):
        yield f"$ ge {name}"
        for each in command.params:
            default = "" if each.default is None else f" = {shown(each.default)!r}"
            yield f"  {' '.join([*each.opts, *each.secondary_opts])}{default}"
    yield "$ atc"
    yield from (f"  --{flag}" for flag in sorted(FLAGS))
    yield "$ gen_esb"
    yield from sorted(f"  {' '.join(each.option_strings)}" for each in _parser()._actions)
    yield "option keys"
    yield from sorted(f"  {name}" for key in KEYS for name in key.names if name.startswith("ge."))


def test_it_is_as_recorded(tmp_path):
    # In a process of its own, since other tests register operators and import modules.
    subprocess.run([sys.executable, __file__, tmp_path / "now.txt"], check=True)
    old, new = (x.read_text("utf-8").splitlines() for x in (SNAPSHOT, tmp_path / "now.txt"))
    changes = "\n".join(difflib.unified_diff(old, new, "recorded", "now", lineterm=""))
    assert not changes, f"{changes}\n\n{__doc__}"


def test_each_package_of_operators_has_them_all():
    from ge import es

    for package in OPERATOR_PACKAGES:
        assert set(es.all.__all__) <= set(dir(getattr(es, package)))


if __name__ == "__main__":
    path = Path(sys.argv[1]) if sys.argv[1:] else SNAPSHOT
    path.write_text("\n".join([*python_lines(), *command_lines(), ""]), "utf-8")
