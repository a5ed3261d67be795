"""Procedures: loops and assignments over single elements, for what no formula can express.

    code = Procedure("count", tasks=[rows])
    counts, total = code.output([rows], INT64), code.cell(0)
    with code.loop(columns) as k, code.when(x[(*code.task, k)] > 0):
        total.value += 1
    counts[code.task] = total.value
    return code.finish(steps=columns)

A value is a formula, evaluated anew by each statement that uses it: put it in a cell to keep it.
An index that is a value is checked, so a procedure cannot reach outside its memory through one.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TypeAlias

from ge._base.symbolic import Index, Shape, Size, product
from ge._base.types import INT64, DType
from ge._compiler.loops.calls import Callee, Form, Parameter
from ge._compiler.loops.program import current_program
from ge._compiler.loops.stages import indices_over
from ge._compiler.loops.tensor import Tensor, checked_index
from ge._compiler.loops.values import Load, Source, Value, literal, rewrite, size_value


@dataclass(frozen=True)
class Store:
    target: Value  # a load
    value: Value


@dataclass(frozen=True)
class For:
    """With `independent`, the body is stores that may be done for many indices at once."""

    index: Index
    independent: bool
    body: tuple[Statement, ...]


@dataclass(frozen=True)
class When:
    """With `repeats`, the body runs for as long as the condition holds."""

    condition: Value
    repeats: bool
    body: tuple[Statement, ...]


Statement: TypeAlias = Store | For | When


def mapped(body: Sequence[Statement], change: Callable[[Value], Value]) -> tuple[Statement, ...]:
    """The statements with each of their formulas changed."""

    def visit(statement: Statement) -> Statement:
        if isinstance(statement, Store):
            return Store(change(statement.target), change(statement.value))
        if isinstance(statement, When):
            statement = replace(statement, condition=change(statement.condition))
        return replace(statement, body=mapped(statement.body, change))

    return tuple(map(visit, body))


class Cell(Source):
    """One number that can be assigned to."""

    def __init__(self, code: Procedure, dtype: DType) -> None:
        super().__init__((), dtype)
        self._code = code

    @property
    def value(self) -> Value:
        return Load(self, ())

    @value.setter
    def value(self, new: Value | float) -> None:
        self._code.store(self.value, new)


class Memory(Source):
    """A tensor that can be assigned to. Its elements are undefined until they are."""

    def __init__(self, code: Procedure, shape: Sequence[Size], dtype: DType) -> None:
        super().__init__(tuple(shape), dtype)
        self._code, self.is_given = code, False

    @property
    def storage_type(self) -> DType:
        """The caller's own memory holds even a 16-bit float as that."""
        return self.dtype if self.is_given else super().storage_type

    def __getitem__(self, at: Size | Value | tuple[Size | Value, ...]) -> Value:
        pairs = zip(at if isinstance(at, tuple) else (at,), self.shape, strict=True)
        return Load(
            self, tuple(checked_index(i, n) if isinstance(i, Value) else i for i, n in pairs)
        )

    def __setitem__(self, at: Size | Value | tuple[Size | Value, ...], new: Value | float) -> None:
        self._code.store(self[at], new)


@dataclass(frozen=True, eq=False)
class Script(Callee):
    """`body` runs once for each index of `tasks`, in any order and on any thread."""

    tasks: Shape
    outputs: Sequence[Memory]
    scratch: Sequence[Memory]  # each task has its own
    body: tuple[Statement, ...]
    steps: Size  # roughly how many statements run in all


class Procedure:
    """Collects the statements of a script."""

    def __init__(self, name: str, tasks: Sequence[Size] = ()) -> None:
        self._name, self.tasks = name, tuple(tasks)
        self.task = indices_over(tasks)
        self._outputs: list[Memory] = []
        self._scratch: list[Memory] = []
        self._open: list[list[Statement]] = [[]]

    def output(self, shape: Sequence[Size], dtype: DType) -> Memory:
        self._outputs.append(Memory(self, shape, dtype))
        return self._outputs[-1]

    def scratch(self, shape: Sequence[Size], dtype: DType) -> Memory:
        self._scratch.append(Memory(self, shape, dtype))
        return self._scratch[-1]

    def cell(self, initial: Value | Size) -> Cell:
        """A size makes an int64 cell."""
        initial = initial if isinstance(initial, Value) else size_value(initial, INT64)
        cell = Cell(self, initial.dtype)
        cell.value = initial
        return cell

    def keep(self, value: Value) -> Value:
        """The value as it is now, whatever is assigned later."""
        return self.cell(value).value

    def store(self, target: Value, new: Value | float) -> None:
        value = new if isinstance(new, Value) else literal(new, target.dtype)
        assert value.dtype == target.dtype
        self._open[-1].append(Store(target, value))

    @contextmanager
    def _block(self, close: Callable[[tuple[Statement, ...]], Statement]) -> Iterator[None]:
        self._open.append([])
        yield
        body = tuple(self._open.pop())
        self._open[-1].append(close(body))

    @contextmanager
    def loop(self, extent: Size, independent: bool = False) -> Iterator[Size]:
        if extent == 1:
            yield 0
            return
        index = Index(len(self.tasks) + len(self._open), extent)
        with self._block(lambda body: For(index, independent, body)):
            yield index

    @contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        with self._block(lambda body: When(condition, False, body)):
            yield

    @contextmanager
    def as_long_as(self, condition: Value) -> Iterator[None]:
        with self._block(lambda body: When(condition, True, body)):
            yield

    @contextmanager
    def counting(self, start: Value | Size, stop: Value, step: Value | int = 1) -> Iterator[Value]:
        """A loop whose bounds depend on data."""
        counter = self.cell(start)
        with self.as_long_as(counter.value < stop):
            yield counter.value
            counter.value += step

    def finish(self, steps: Size) -> list[Tensor]:
        """The outputs. `steps` is about how many statements one task runs, to choose threads by."""
        script, arguments = self.script(steps)
        return [Tensor(result) for result in current_program().call(script, arguments)]

    def script(self, steps: Size, first: Sequence[Source] = ()) -> tuple[Script, list[Source]]:
        """The script and its arguments, which start with the `first`."""
        arguments, parameters = list(first), list(map(Parameter.like, first))

        def read(source: Source, indices: Shape) -> Value:
            if isinstance(source, Cell | Memory):
                return Load(source, indices)
            if source not in arguments:
                arguments.append(source)
                parameters.append(Parameter.like(source))
            return Load(parameters[arguments.index(source)], indices)

        body = mapped(self._open[0], lambda value: rewrite(value, load=read))
        forms = [Form(each.shape, each.dtype) for each in self._outputs]
        script = Script(
            self._name, parameters, forms,
            self.tasks, self._outputs, self._scratch, body, steps * product(self.tasks),
        )  # fmt: skip
        return script, arguments
