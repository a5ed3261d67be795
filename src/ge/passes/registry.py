"""The passes of this process, by name."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from ge.graph.checks import expect
from ge.passes.base import (
    DecomposePass,
    FusionBasePass,
    PassDescriptor,
    PassStage,
    PatternFusionPass,
)

PassClass = TypeVar("PassClass", bound=type[FusionBasePass])


REGISTERED: dict[str, PassDescriptor] = {}


def register_fusion_pass(
    *, name: str, stage: PassStage | str, kind: str | None = None
) -> Callable[[PassClass], PassClass]:
    """A class decorator. Each later build constructs the class, with no arguments, and runs it."""
    return _registrar(FusionBasePass, name, stage, kind, ())


def register_decompose_pass(
    *, name: str, stage: PassStage | str, op_types: Iterable[str]
) -> Callable[[PassClass], PassClass]:
    """As `register_fusion_pass`, for a `DecomposePass` of the nodes of these types."""
    if isinstance(op_types, str | bytes) or not isinstance(op_types, Iterable):
        raise TypeError(f"op_types must be a list of operator types, not {op_types!r}")
    if not (types := tuple(op_types)):
        raise ValueError("op_types must name at least one operator type")
    if not all(isinstance(each, str) and each for each in types):
        raise TypeError(f"op_types must hold only names of operator types, but is {list(types)}")
    return _registrar(DecomposePass, name, stage, "decompose", types)


def _registrar(
    base: type[FusionBasePass],
    name: str,
    stage: PassStage | str,
    kind: str | None,
    op_types: tuple[str, ...],
) -> Callable[[PassClass], PassClass]:
    if not expect(name, str, "name").strip():
        raise ValueError("a pass needs a name")
    if expect(stage, str, "stage") not in list(PassStage):
        stages = ", ".join(each.value for each in PassStage)
        raise ValueError(f'pass "{name}": stage "{stage}" is not one of {stages}')

    def register(cls: PassClass) -> PassClass:
        if not (isinstance(cls, type) and issubclass(cls, base)):
            raise TypeError(f'pass "{name}" must be a subclass of {base.__name__}, not {cls!r}')
        default = "pattern_fusion" if issubclass(cls, PatternFusionPass) else "fusion_base"
        descriptor = PassDescriptor(
            f"{cls.__module__}:{cls.__name__}:{name}", name, cls.__module__, cls.__name__,
            PassStage(stage), expect(kind or default, str, "kind"), cls, op_types,
        )  # fmt: skip
        if (earlier := REGISTERED.setdefault(name, descriptor)) is not descriptor:
            owner = f"{earlier.module_name}.{earlier.class_name}"
            raise ValueError(f'there is already a pass "{name}": {owner}')
        cls.__ge_pass_descriptor__ = descriptor
        if op_types and issubclass(cls, DecomposePass):
            cls.op_types = list(op_types)
        return cls

    return register


def get_registered_passes() -> list[PassDescriptor]:
    """In the order in which they were registered."""
    return list(REGISTERED.values())


def get_registered_pass_dicts() -> list[dict[str, Any]]:
    """The descriptors as JSON can hold them."""
    return [
        {key: value for key, value in vars(each).items() if key != "cls"}
        | {"stage": each.stage.value, "op_types": list(each.op_types)}
        for each in get_registered_passes()
    ]


def get_registered_pass_by_descriptor_key(descriptor_key: str) -> PassDescriptor | None:
    return next((x for x in get_registered_passes() if x.descriptor_key == descriptor_key), None)


def clear_registered_passes() -> None:
    REGISTERED.clear()
