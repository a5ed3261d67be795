"""A small imperative language that is written in Python and comes out as LLVM text.

    with function.loop(0, count) as i, function.when(source[i] > 0):
        total.value += source[i]

Kernels, the register tile, the thread pool and a model's entry point are all written with it. Only
numbers and generated names enter the text, never a name from the model.
"""

from __future__ import annotations

import hashlib
import itertools
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from enum import Enum, auto
from typing import Any, TypeAlias, TypeVar, TypeVarTuple

from ge._base.concurrency import cached_property
from ge._base.types import BOOL, INT64, DType
from ge._compiler.conversions import memory_type
from ge._compiler.cpu.pointers import Pointer
from ge._compiler.cpu.registers import Register, number_text, type_name
from ge._runtime.target import Target

Argument: TypeAlias = Register | Pointer | int
Built = TypeVar("Built")
Key = TypeVarTuple("Key")

_NAME_DIGITS = 20


class Linkage(Enum):
    INTERNAL = auto()  # compiled with each function that calls it
    SEPARATE = auto()  # compiled on its own, so that it can be cached
    COMMON = auto()  # likewise, and one of the few that most models have
    EXPORTED = auto()  # also known by its plain name to whoever loads the code


class Module:
    def __init__(self, target: Target, prefix: str = "") -> None:
        self.target = target
        self.prefix = prefix and f"{prefix}{target.c_name}_"  # of the names that it exports
        self.exports: list[Function] = []
        self._built: dict[Hashable, Any] = {}

    def once(self, build: Callable[[Module, *Key], Built], *arguments: *Key) -> Built:
        """`build(module, *arguments)`, memoised: equal code is generated and compiled once."""
        if (key := (build, *arguments)) not in self._built:
            self._built[key] = build(self, *arguments)
        built: Built = self._built[key]
        return built

    def __str__(self) -> str:
        """All of it as one unit."""
        return _unit_text(reached_from(self.exports), self.exports)


def reached_from(
    roots: Sequence[Function], follows: Callable[[Function], bool] = lambda _: True
) -> list[Function]:
    """The functions and all that they call, each once. Only callees that it `follows` count."""
    found = {root.name: root for root in roots}
    for function in (pending := list(roots)):
        fresh = {x: y for x, y in function.callees.items() if x not in found and follows(y)}
        found |= fresh
        pending += fresh.values()
    return list(found.values())


def _unit_text(functions: Sequence[Function], visible: Sequence[Function]) -> str:
    defined = {function.name for function in functions}
    declarations = {name: text for x in functions for name, text in x.declarations.items()}
    lines = [text for name, text in declarations.items() if name not in defined]
    lines += (f"define {'internal ' * (x not in visible)}void @{x.name}{x.text}" for x in functions)
    return "\n".join([*lines, f"attributes #0 = {{ {_attributes(functions[0].module.target)} }}"])


def _attributes(target: Target) -> str:
    """Functions name their own CPU, so that one object file can hold those of several."""
    _, name, features = target.processor
    # Windows may write below the stack pointer, and grows a stack only if each page is touched in
    # turn. LLVM sees to both in an object file for Windows, but an image must run there too.
    stack = "uwtable" if target.system == "windows" else 'noredzone "probe-stack"="inline-asm"'
    return f'noinline nounwind {stack} "target-cpu"="{name}" "target-features"="{features}"'


class Function:
    """An LLVM function. Instructions are appended in order; parameters can be added at any time.

    It is finished once something calls it. Its name then comes from its text, so that equal code
    has one name in every model.
    """

    def __init__(
        self,
        module: Module,
        stem: str,
        linkage: Linkage = Linkage.INTERNAL,
        optimised: bool = True,
    ) -> None:
        self.module, self.stem, self.linkage, self.optimised = module, stem, linkage, optimised
        self.callees: dict[str, Function] = {}
        self.declarations: dict[str, str] = {}  # of all that it calls
        self._parameters: list[str] = []
        self._stack: list[str] = []
        self._lines: list[str] = []
        self._numbers = itertools.count()
        if linkage is Linkage.EXPORTED:
            module.exports.append(self)

    @cached_property
    def name(self) -> str:
        if self.linkage is Linkage.EXPORTED:
            return self.module.prefix + self.stem
        return f"{self.stem}_{hashlib.sha256(self.text.encode()).hexdigest()[:_NAME_DIGITS]}"

    @cached_property
    def text(self) -> str:
        """Its parameters and its body."""
        attributes = "#0" if self.optimised else "#0 optnone"
        head = f"({', '.join(self._parameters)}) {attributes} {{"
        return "\n".join([head, *self._stack, *self._lines, "ret void", "}"])

    @cached_property
    def unit(self) -> str:
        """The text from which LLVM makes one object file of it and its internal callees."""
        return _unit_text(reached_from([self], lambda x: x.linkage is Linkage.INTERNAL), [self])

    def _refer_to(self, function: Function) -> str:
        self.callees[name := function.name] = function
        self.declarations[name] = (
            f"declare dso_local void @{name}({', '.join(function._parameters)})"
        )
        return f"@{name}"

    def parameter(self) -> Register:
        self._parameters.append(f"i64 {(name := self._fresh())}")
        return Register(self, name, INT64)

    def pointer_parameter(self, dtype: DType, exclusive: bool = False) -> Pointer:
        """`exclusive` means `noalias`: memory that is written is reached by this pointer alone."""
        self._parameters.append(f"ptr {'noalias ' * exclusive}{(name := self._fresh())}")
        return Pointer(self, name, dtype)

    # Instructions

    def _fresh(self) -> str:
        return f"%v{next(self._numbers)}"

    def emit(self, instruction: str) -> None:
        self._lines.append(instruction)

    def name_result(self, instruction: str) -> str:
        self.emit(f"{(name := self._fresh())} = {instruction}")
        return name

    def assign(self, instruction: str, dtype: DType, lanes: int = 1) -> Register:
        return Register(self, self.name_result(instruction), dtype, lanes)

    def constant(self, number: float, dtype: DType = INT64) -> Register:
        text = str(bool(number)).lower() if dtype == BOOL else number_text(number, dtype)
        return Register(self, text, dtype, literal=True)

    def vector(self, numbers: Sequence[int], dtype: DType) -> Register:
        element = type_name(dtype)
        text = ", ".join(f"{element} {number}" for number in numbers)
        return Register(self, f"<{text}>", dtype, len(numbers), literal=True)

    def register(self, value: Register | int, dtype: DType = INT64) -> Register:
        return value if isinstance(value, Register) else self.constant(value, dtype)

    def pointer(self, address: Register, dtype: DType) -> Pointer:
        return Pointer(self, self.name_result(f"inttoptr {address} to ptr"), dtype)

    def pointer_to(self, function: Function) -> Pointer:
        return Pointer(self, self._refer_to(function), INT64)

    def array(self, dtype: DType, length: int) -> Pointer:
        """Memory on the stack."""
        element = type_name(memory_type(dtype))
        self._stack.append(f"{(name := self._fresh())} = alloca [{length} x {element}], align 64")
        return Pointer(self, name, dtype)

    def variable(self, initial: Register) -> Variable:
        self._stack.append(f"{(name := self._fresh())} = alloca {initial.type}")
        return Variable(name, initial)

    # Calls. A callee is one of our functions, an address, or the name of an outside function.

    def call(self, callee: Function | Pointer | str, *arguments: Argument) -> None:
        self.emit(self.call_text("void", callee, arguments))

    def call_for(
        self, dtype: DType, callee: Pointer | str, *arguments: Argument, lanes: int = 1
    ) -> Register:
        return self.assign(self.call_text(type_name(dtype, lanes), callee, arguments), dtype, lanes)

    def call_text(
        self, result: str, callee: Function | Pointer | str, arguments: Sequence[Argument]
    ) -> str:
        values = [self.constant(x) if isinstance(x, int) else x for x in arguments]
        if isinstance(callee, str):
            types = ", ".join(value.type for value in values)
            self.declarations[callee], name = f"declare {result} @{callee}({types})", f"@{callee}"
        else:
            name = callee.text if isinstance(callee, Pointer) else self._refer_to(callee)
        return f"call {result} {name}({', '.join(map(str, values))})"

    # Control flow

    def _begin(self, label: str) -> None:
        self.emit(f"{label[1:]}:")

    def _fall_into(self, label: str) -> None:
        self.emit(f"br label {label}")
        self._begin(label)

    @contextmanager
    def when(self, condition: Register, likely: bool = True) -> Iterator[None]:
        inside, after = self._fresh(), self._fresh()
        weights = "" if likely else ', !prof !{!"branch_weights", i32 1, i32 2000}'
        self.emit(f"br {condition}, label {inside}, label {after}{weights}")
        self._begin(inside)
        yield
        self._fall_into(after)

    @contextmanager
    def forever(self) -> Iterator[Callable[[Register], None]]:
        """An endless loop. It yields a function that leaves the loop if a condition holds."""
        start, after = self._fresh(), self._fresh()

        def leave_if(condition: Register) -> None:
            self.emit(f"br {condition}, label {after}, label {(onward := self._fresh())}")
            self._begin(onward)

        self._fall_into(start)
        yield leave_if
        self.emit(f"br label {start}")
        self._begin(after)

    @contextmanager
    def loop(
        self, start: Register | int, stop: Register | int, step: Register | int = 1
    ) -> Iterator[Register]:
        """The test comes after the body, where it is also the jump back."""
        counter = self.variable(first := self.register(start))
        with self.when(first < stop), self.forever() as leave_if:
            yield (index := counter.value)
            counter.value = following = index.derive(f"add nsw {index}, {self.register(step).text}")
            leave_if(following >= stop)

    def leave(self) -> None:
        """Return from the function."""
        self.emit("ret void")
        self._begin(self._fresh())


class Variable:
    """A mutable local: a stack slot that LLVM promotes to a register."""

    def __init__(self, name: str, initial: Register) -> None:
        self._name, self._model = name, initial
        self.value = initial

    @property
    def value(self) -> Register:
        return self._model.derive(f"load {self._model.type}, ptr {self._name}")

    @value.setter
    def value(self, new: Register) -> None:
        new.function.emit(f"store {new.splat(self._model.lanes)}, ptr {self._name}")
