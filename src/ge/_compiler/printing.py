"""Formulas and loops as text that reads like Python."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Sequence

from ge._compiler.cpu.generate import Emitted, Scheduled
from ge._compiler.cpu.launches import Launch
from ge._compiler.cpu.schedule.steps import Loop, Nest, Product, Step, Transposition
from ge._compiler.loops.calls import Call, Opaque
from ge._compiler.loops.kernels import Kernel, Plan
from ge._compiler.loops.procedures import For, Statement, Store
from ge._compiler.loops.stages import Constant, Input, Stage
from ge._compiler.loops.values import Apply, Fallback, Guard, Load, Source, Value, walk

_INFIX = {
    "add": "+", "subtract": "-", "multiply": "*", "divide": "/", "and": "&", "or": "|", "xor": "^",
    "equal": "==", "not_equal": "!=", "less": "<", "less_equal": "<=",
    "shift_left": "<<", "shift_right": ">>",
}  # fmt: skip
_LONGEST_PART = 72


class Names:
    """Short names for the tensors of one kernel. Buffers of a tile are numbered like the rest."""

    def __init__(self) -> None:
        self.known: dict[Source, str] = {}

    def __call__(self, source: Source) -> str:
        stem = "w" if isinstance(source, Constant) else "x" if isinstance(source, Input) else "t"
        return self.known.setdefault(source, f"{stem}{len(self.known)}")


class _Writer:
    """Prints formulas. A shared or long subexpression gets a line of its own."""

    def __init__(self, name: Callable[[Source], str], *roots: Value) -> None:
        self.name, self.lines, self.texts = name, list[str](), dict[Value, str]()
        uses = Counter(operand for value in walk(*roots) for operand in value.operands)
        counters = {x for each in walk(*roots) if isinstance(each, Fallback) for x in each.counters}
        for value in walk(*roots):
            text = self._text(value)
            is_worth_a_line = (uses[value] > 1 and value.operands) or len(text) > _LONGEST_PART
            if is_worth_a_line and value not in roots and value.variables.isdisjoint(counters):
                self.lines.append(f"v{len(self.lines)} = {text}")
                text = f"v{len(self.lines) - 1}"
            self.texts[value] = text

    def _text(self, value: Value) -> str:
        parts = [self.texts[operand] for operand in value.operands]
        if isinstance(value, Guard):
            return f"({parts[0]} if {self._sizes(value)} >= 0 else {parts[1]})"
        if isinstance(value, Fallback):
            ranges = "".join(f" for {x} in range({x.extent})" for x in value.counters)
            return f"if_not_finite({parts[0]}, lambda: sum({parts[1]}{ranges}))"
        if not isinstance(value, Apply):
            is_load = isinstance(value, Load) and f"{self.name(value.source)}[{self._sizes(value)}]"
            return is_load or self._sizes(value) or str(value)
        if value.primitive in _INFIX:
            return f"({parts[0]} {_INFIX[value.primitive]} {parts[1]})"
        if value.primitive == "after":
            return parts[0]
        function = value.dtype.name if value.primitive == "cast" else value.primitive
        return f"{function}({', '.join(map(_bare, parts))})"

    def _sizes(self, value: Value) -> str:
        text = ", ".join(map(str, value.sizes))
        for lookup in reversed(value.lookups):
            text = text.replace(str(lookup), self.texts[lookup.value])
        return text

    def __getitem__(self, root: Value) -> str:
        return _bare(self.texts[root])


def _bare(text: str) -> str:
    """Strip the outer brackets. A text that opens with one is always a single operation."""
    return text[1:-1] if text.startswith("(") and text.endswith(")") else text


def _indented(lines: Iterable[str], depth: int = 1) -> list[str]:
    return ["  " * depth + line for line in lines]


def program_text(program: object) -> str:
    """What any step of the compiler gives, as text."""
    names = Names()
    if isinstance(program, Plan):
        kernels = program.kernels or [Kernel.of(stage) for stage in program.stages]
        parts = ["\n".join(stage_lines(kernel, names)) for kernel in kernels]
        return "\n\n".join([*parts, "\n".join(legend_lines(names, set(program.stages)))])
    if isinstance(program, Emitted):
        return program.text
    if isinstance(program, Scheduled):
        return "\n\n".join(map(_launch_text, program.storage.model.launches()))
    return str(getattr(program, "explanation", ""))


def _launch_text(launch: Launch) -> str:
    names = Names()
    lines = [*stage_lines(launch.kernel, names), *legend_lines(names, launch.kernel.axes)]
    return "\n".join([*lines, *loop_lines(launch, names)])


def stage_lines(kernel: Kernel, name: Names) -> Iterator[str]:
    """What the kernel computes, whichever way it is scheduled."""
    for stage in kernel.axes:
        place = "stored" if stage in kernel.stored else "for one tile"
        yield f"# {', '.join(stage.nodes) or 'a copy'}: {stage.dtype}{list(stage.shape)}, {place}"
        if isinstance(stage, Opaque):
            callee = stage.callee.name if isinstance(stage, Call) else "result_of"
            yield f"{name(stage)} = {callee}({', '.join(name(x.source) for x in stage.loads)})"
            continue
        writer = _Writer(name, stage.body)
        body = writer[stage.body]
        if stage.reduction:
            ranges = "".join(
                f" for {x} in range({x.extent})" for x in stage.variables if x in stage.reduced
            )
            body = f"{stage.reduction.combiner.replace('add', 'sum')}({body}{ranges})"
        yield from writer.lines
        yield f"{name(stage)}[{', '.join(map(str, stage.indices))}] = {body}"


def legend_lines(name: Names, computed: Container[Source]) -> Iterator[str]:
    """A legend for the tensors that are read but not computed here."""
    for source, short in name.known.items():
        if source not in computed:
            origin = "a weight" if isinstance(source, Constant) else "from outside the block"
            origin = source.name if isinstance(source, Input) else origin
            origin = source.nodes[-1] if isinstance(source, Stage) and source.nodes else origin
            yield f"# {short}: {source.dtype}{list(source.shape)}, {origin}"


def loop_lines(launch: Launch, known: Names) -> list[str]:
    """A CPU kernel's schedule. Memory is flat here."""
    others: dict[Source, str] = {}

    def name(buffer: Source) -> str:
        source = dict[Source, Source](launch.buffers.items()).get(buffer)
        if source in known.known:
            return known.known[source]
        return others.setdefault(buffer, f"{'packed' if source else 'scratch'}{len(others)}")

    schedule = launch.schedule
    body = [f"{local} = {size}" for local, size in schedule.locals]
    for task in schedule.tasks:
        lines = [line for step in task.steps for line in _step_lines(step, name)]
        if task.chunks > 1:
            lines = [f"for chunk in range({task.chunks}):", *_indented(lines)]
        body += lines if task.key is None else [f"if changed({task.key}):", *_indented(lines)]
    return [f"for tile in range({schedule.tiles}):  # shared among threads", *_indented(body)]


def _nested(
    loops: Sequence[Loop], body: list[str], vector: Loop | None = None, note: str = ""
) -> list[str]:
    for loop in reversed(loops):
        bounds = loop.count if loop.start == 0 else f"{loop.start}, {loop.start + loop.count}"
        if loop.step > 1:
            bounds = f"{loop.start}, {loop.start + loop.count}, {loop.step}"
        body = [f"for {loop.index} in range({bounds}):" + note * (loop == vector), *_indented(body)]
    return body


def _step_lines(step: Step, name: Callable[[Source], str]) -> list[str]:
    if isinstance(step, Nest):
        writer = _Writer(name, *(x for each in step.assignments for x in (each.target, each.value)))
        for each in step.assignments:
            sign = _INFIX.get(each.combiner, f"{each.combiner} ") if each.combiner else ""
            writer.lines.append(f"{writer[each.target]} {sign}= {writer[each.value]}")
        note = f"  # {max(step.lanes, step.wide_lanes)} at a time"
        loops = _nested([*step.kept, *step.reduced], writer.lines, step.vector, note)
        return loops if step.margin == 0 else [f"if {step.margin} >= 0:", *_indented(loops)]
    if isinstance(step, Transposition):
        writer = _Writer(name, step.target, step.source)
        copy = [*writer.lines, f"{writer[step.target]} = {writer[step.source]}"]
        return _nested(
            [*step.outer, step.read, step.written],
            copy,
            step.read,
            "  # transposed in square blocks",
        )
    if isinstance(step, Product):
        operands = step.left.first, step.right, step.result
        writer, tile = _Writer(name, *operands), step.tile
        left, right, result = (writer[each] for each in operands)
        rows, depth = (
            " * ".join(str(x.count) for x in runs) for runs in (step.left.rows, step.depth)
        )
        lines = [
            f"# {rows or 1} rows, depth {depth}, {step.panels} panels",
            f"# {tile.rows} x {tile.columns} results in registers",
            f"{result[:-1]}:] = {left[:-1]}:] @ {right[:-1]}:]",
        ]
        return _nested(step.batch, [*writer.lines, *lines])
    return [*(f"{index} = {size}" for index, size in step.indices), *_statements(step.body, name)]


def _statements(body: Sequence[Statement], name: Callable[[Source], str]) -> Iterator[str]:
    for statement in body:
        if isinstance(statement, Store):
            writer = _Writer(name, statement.target, statement.value)
            yield from (*writer.lines, f"{writer[statement.target]} = {writer[statement.value]}")
            continue
        if isinstance(statement, For):
            yield f"for {statement.index} in range({statement.index.extent}):"
        else:
            writer = _Writer(name, statement.condition)
            keyword = "while" if statement.repeats else "if"
            yield from (*writer.lines, f"{keyword} {writer[statement.condition]}:")
        yield from _indented(_statements(statement.body, name))
