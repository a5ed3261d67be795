"""Code for the steps of a block, among them branches and loops.

A nested block leaves each output in a slot. Its caller takes an output by swapping that slot with
its own, so nothing is copied, and shapes are free to change.
"""

from __future__ import annotations

from collections.abc import Mapping

from ge._base.symbolic import Shape, Size
from ge._base.types import BOOL, INT64, UINT8
from ge._compiler.cpu import builder
from ge._compiler.cpu.emit.blocks import Scope
from ge._compiler.cpu.emit.host import emit_host_call
from ge._compiler.cpu.emit.routines import fail
from ge._compiler.cpu.emit.signals import signal_check
from ge._compiler.cpu.launches import Launch
from ge._compiler.cpu.registers import Register
from ge._compiler.cpu.storage import Transfer
from ge._compiler.loops.calls import HostCall
from ge._compiler.loops.control import Repeat
from ge._compiler.loops.stages import Stage
from ge._compiler.loops.values import Source
from ge._compiler.memory import stored_bytes
from ge._compiler.streams import Fork
from ge._runtime.context import Failure, slot_word
from ge.error import ShapeError

_UNEVEN = "a result that is stacked has size {} after trips in which it had {}"


def emit_steps(scope: Scope) -> None:
    function, block = scope.function, scope.block
    launches = [step for step in block.steps if isinstance(step, Launch)]
    job = function.array(INT64, max(map(scope.words_of, launches), default=0))
    scope.check_requirements()
    scope.reserve(block.arena_slot, block.arena_bytes)
    for step in block.steps:
        if isinstance(step, Launch):
            scope.launch(step, job)
        elif isinstance(step, Fork):
            scope.fork(step)
        elif isinstance(step.call.callee, HostCall):
            emit_host_call(scope, step, step.call.callee)
        else:
            _Flow(scope, step).emit()
    scope.leave_if_failed()


class _Flow:
    def __init__(self, scope: Scope, step: Transfer) -> None:
        self.scope, self.step, self.function = scope, step, scope.function
        scope.leave_if_failed()
        addresses = map(scope.address, step.call.arguments)
        self.given: dict[Source, Register] = dict(
            zip(step.call.callee.parameters, addresses, strict=True)
        )
        scope.check_overflow()
        self.extents: dict[Size, builder.Variable] = {
            symbol: self.function.variable(self.function.constant(0))
            for symbol in scope.defined_by(step.call)
        }

    def emit(self) -> None:
        if isinstance(callee := self.step.call.callee, Repeat):
            self._loop(callee)
        else:
            self._branch()
        self._define(self.scope, self.extents)
        self.scope.check_requirements()

    def _branch(self) -> None:
        first, last = self.step.call.callee.parameters[0], len(self.step.blocks) - 1
        selector = self.function.pointer(self.given[first], INT64).load()
        for number, block in enumerate(self.step.blocks):
            chosen = (
                selector.equal(number) if number < last else (selector < 0) | (selector >= last)
            )
            with self.function.when(chosen):
                emit_steps(inner := self.scope.nested(block, self.given))
                for result, output in zip(self.step.results, block.plan.outputs, strict=False):
                    self._take(result, inner, output)

    def _loop(self, callee: Repeat) -> None:
        scope, function, (block,) = self.scope, self.function, self.step.blocks
        state = dict(zip(callee.parameters[: callee.carried], self.step.results, strict=False))
        stacks = self.step.results[callee.carried :]
        for result, first in zip(state.values(), self.step.call.arguments, strict=False):
            self._append(result, scope, first, function.constant(0))
            self._set_extents(result.shape, scope, first.shape)
        for stack, shape in zip(stacks, callee.empty_shapes, strict=True):
            self._set_extents(stack.shape, scope, shape)
        trips = function.variable(function.constant(0))
        count = None if callee.count is None else scope.size(callee.count)
        scope.check_overflow()
        check_signals = signal_check(scope.context)
        with function.forever() as leave_if:
            trip = trips.value
            if count is not None:
                leave_if(trip >= count)
            if callee.conditional:
                leave_if(~function.pointer(scope.address(self.step.results[0]), BOOL).load())
            current: dict[Source, Register] = {x: scope.address(y) for x, y in state.items()}
            inner = scope.nested(block, self.given | current)
            self._define(inner, {callee.counter: trips, **self.extents})
            emit_steps(inner)
            for stack, item in zip(stacks, block.plan.outputs[callee.carried :], strict=True):
                self._check_even(callee, stack.shape[1:], inner, item.shape, trip)
                self._append(stack, inner, item, trip)
                self._set_extents(stack.shape, inner, (callee.counter + 1, *item.shape))
            for result, output in zip(state.values(), block.plan.outputs, strict=False):
                self._take(result, inner, output)
            trips.value = trip + 1
            check_signals()

    def _check_even(
        self, callee: Repeat, symbols: Shape, inner: Scope, sizes: Shape, trip: Register
    ) -> None:
        for symbol, size in zip(symbols, sizes, strict=True):
            if symbol in self.extents:
                new, old = inner.size(size), self.extents[symbol].value
                with self.function.when((trip > 0) & new.not_equal(old)):
                    failure = Failure(ShapeError, callee.origin.template(_UNEVEN))
                    fail(inner.context, failure, new, old)

    def _append(self, result: Stage, owner: Scope, item: Source, earlier: Register) -> None:
        """Copy `item` into the result's slot, behind `earlier` items of the same size."""
        size = owner.size(stored_bytes(item))
        owner.reserve(self.scope.block.slots[result], earlier * size + size, kept=earlier * size)
        end = self.function.pointer(self.scope.address(result) + earlier * size, UINT8)
        end.copy_from(self.function.pointer(owner.address(item), UINT8), size)

    def _take(self, result: Stage, inner: Scope, output: Stage) -> None:
        slots = self.scope.block.slots[result], inner.block.slots[output]
        ours, theirs = (self.scope.context + slot_word(slot) for slot in slots)
        for word in range(2):
            ours[word], theirs[word] = theirs[word], ours[word]
        self._set_extents(result.shape, inner, output.shape)

    def _set_extents(self, symbols: Shape, owner: Scope, sizes: Shape) -> None:
        for symbol, size in zip(symbols, sizes, strict=True):
            if symbol in self.extents:
                self.extents[symbol].value = owner.size(size)

    @staticmethod
    def _define(scope: Scope, extents: Mapping[Size, builder.Variable]) -> None:
        scope.size.known.update({symbol: extent.value for symbol, extent in extents.items()})
