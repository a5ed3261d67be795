"""A small imperative language that is written in Python and comes out as LLVM text.

    with function.loop(0, count) as i, function.when(source[i] > 0):
        total.value += source[i]

Kernels, the register tile, the thread pool and a model's entry point are all written with it. Only
numbers and generated names enter the text, never a name from the model.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias, TypeVar, TypeVarTuple

from ge._base.types import BOOL, INT64, DType
from ge._compiler.conversions import memory_type
from ge._compiler.cpu.pointers import Pointer
from ge._compiler.cpu.registers import Register, number_text, type_name
from ge._runtime.target import Target

Argument: TypeAlias = Register | Pointer | int
Built = TypeVar("Built")
Key = TypeVarTuple("Key")


class Module:
    def __init__(self, target: Target, prefix: str = "") -> None:
        self.target, self.prefix = target, prefix  # of the names that it exports
        self.functions: list[Function] = []
        self.declarations: dict[str, str] = {}
        self._built: dict[Hashable, Any] = {}

    def once(self, build: Callable[[Module, *Key], Built], *arguments: *Key) -> Built:
        """`build(module, *arguments)`, memoised: equal code is generated and compiled once."""
        if (key := (build, *arguments)) not in self._built:
            self._built[key] = build(self, *arguments)
        built: Built = self._built[key]
        return built

    def __str__(self) -> str:
        return "\n".join([*self.declarations.values(), *map(str, self.functions)])


class Function:
    """An LLVM function. Instructions are appended in order; parameters can be added at any time."""

    def __init__(
        self, module: Module, name: str, exported: bool = False, optimised: bool = True
    ) -> None:
        self.module, self.exported, self.optimised = module, exported, optimised
        self.name = module.prefix + name if exported else f"{name}{len(module.functions)}"
        self._parameters: list[str] = []
        self._stack: list[str] = []
        self._lines: list[str] = []
        self._numbers = itertools.count()
        module.functions.append(self)

    def __str__(self) -> str:
        linkage = "" if self.exported else "internal "
        attributes = "noinline nounwind" + ("" if self.optimised else " optnone")
        head = f"define {linkage}void @{self.name}({', '.join(self._parameters)}) {attributes} {{"
        return "\n".join([head, *self._stack, *self._lines, "ret void", "}"])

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
        return Pointer(self, f"@{function.name}", INT64)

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
            self.module.declarations[callee] = f"declare {result} @{callee}({types})"
        name = f"@{callee.name}" if isinstance(callee, Function) else f"@{callee}"
        name = callee.text if isinstance(callee, Pointer) else name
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
        counter = self.variable(self.register(start))
        with self.forever() as leave_if:
            leave_if((index := counter.value) >= stop)
            yield index
            counter.value = index.derive(f"add nsw {index}, {self.register(step).text}")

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
