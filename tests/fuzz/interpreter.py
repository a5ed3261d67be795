"""A graph's answers from NumPy: its stages one at a time, with no fusion and no generated code."""

import itertools
import math

import numpy as np
from support import request_for

from ge._base import symbolic
from ge._base.types import FLOATS, working_type
from ge._build.lowering import lower_graph
from ge._build.pipeline import run_pipeline
from ge._compiler.loops.calls import Call, Result
from ge._compiler.loops.control import Branch, Repeat
from ge._compiler.loops.evaluate import _EVERYWHERE, _Evaluator, evaluate
from ge._compiler.loops.primitives import evaluate_primitive
from ge._compiler.loops.procedures import Cell, For, Store, When
from ge._compiler.loops.stages import Constant, indices_over
from ge._compiler.loops.values import Apply, Guard, Literal, Load, Lookup
from ge._runtime.signature import TensorInfo
from ge.error import InputError, ShapeError

MOST_ELEMENTS, MOST_TERMS, MOST_PRODUCTS = 600_000, 1_500_000, 40_000_000
MOST_STATEMENTS, MOST_TRIPS = 4000, 40


class TooLarge(Exception):
    """It would take NumPy too long."""


def interpret(graph, arrays):
    """The outputs for these inputs, by position."""
    infos = [TensorInfo(f"input{n}", x.dtype, x.shape) for n, x in enumerate(arrays)]
    plan = run_pipeline(request_for(graph, infos, winograd=False), lower_graph)
    with np.errstate(all="ignore"):
        results = _Run(dict(zip(plan.inputs, arrays, strict=True)), {}).plan(plan)
        pairs = zip(results, plan.outputs, strict=True)
        return [np.array(array).astype(stage.dtype) for array, stage in pairs]


class _Run:
    def __init__(self, arrays, sizes):
        self.arrays, self.sizes = arrays, sizes

    def size(self, size):
        return symbolic.replace(size, self.sizes)

    def array(self, source):
        return source.array if isinstance(source, Constant) else self.arrays[source]

    def plan(self, plan):
        self.check(plan)
        for stage in plan.stages:
            if isinstance(stage, Call):
                self.arrays[stage] = self.call(stage.callee, [*map(self.array, stage.arguments)])
            elif isinstance(stage, Result):
                self.arrays[stage] = self.arrays[stage.call][stage.position]
            else:
                self.arrays[stage] = self.stage(stage)
            if symbols := [x for x, defining in plan.measured.items() if defining is stage]:
                if not isinstance(stage, Call):
                    numbers = np.clip(self.arrays[stage], -(2**48), 2**48).ravel().tolist()
                    self.sizes.update(zip(symbols, numbers, strict=False))
                self.check(plan)
        return [self.arrays[stage] for stage in plan.outputs]

    def check(self, plan):
        for each in plan.requirements:
            margin, *values = map(self.size, (each.margin, *each.values))
            if isinstance(margin, int) and margin < 0:
                raise ShapeError(each.message.format(*values))

    def stage(self, stage):
        body, terms = stage.body, self.size(stage.volume)
        if self.size(symbolic.product(stage.shape)) > MOST_ELEMENTS or terms > MOST_PRODUCTS:
            raise TooLarge
        is_sum = stage.reduction and stage.reduction.combiner == "add" and stage.dtype in FLOATS
        if is_sum and isinstance(body, Apply) and body.primitive == "multiply" and terms > 50_000:
            return self.contraction(stage)
        if terms > MOST_TERMS:
            raise TooLarge
        return evaluate(stage, self.arrays, self.sizes)

    def contraction(self, stage):
        """A sum of products, without holding them all."""
        evaluator = _Evaluator(stage, self.arrays, self.sizes)
        space, arguments = evaluator.space, []
        for operand in stage.body.operands:
            indices = [x for x in stage.variables if x in operand.variables]
            if math.prod(space[index.position] for index in indices) > MOST_TERMS:
                raise TooLarge
            array = np.broadcast_to(evaluator.value(operand, _EVERYWHERE), space)
            axes = [index.position for index in indices]
            key = tuple(slice(None) if axis in axes else 0 for axis in range(len(space)))
            arguments += [array[key].astype(np.float64), axes]
        for axis in set(range(len(space))) - {*arguments[1], *arguments[3]}:
            arguments += [np.ones(space[axis]), [axis]]
        result = np.einsum(*arguments, range(len(stage.shape)), optimize=True)
        return result.astype(working_type(stage.dtype))

    def call(self, callee, arguments):
        given = dict(zip(callee.parameters, arguments, strict=True))
        if isinstance(callee, Branch):
            chosen = int(arguments[0].item())
            block = callee.blocks[chosen if 0 <= chosen < len(callee.blocks) else -1]
            results = _Run(given, dict(self.sizes)).plan(block)
        elif isinstance(callee, Repeat):
            results = self.repeat(callee, given)
        else:
            results = _Script(given, dict(self.sizes)).run(callee)
        self.bind(callee.results, results)
        return results

    def bind(self, forms, arrays):
        for form, array in zip(forms, arrays, strict=True):
            pairs = zip(form.shape, array.shape, strict=True)
            self.sizes.update({x: n for x, n in pairs if isinstance(x, symbolic.Symbol)})

    def repeat(self, callee, given):
        carried, items = callee.parameters[: callee.carried], []
        state = [given[each] for each in carried]
        for trip in itertools.count() if callee.count is None else range(self.size(callee.count)):
            if callee.conditional and not state[0].item():
                break
            if trip > MOST_TRIPS:
                raise TooLarge
            arrays = given | dict(zip(carried, state, strict=True))
            inner = _Run(arrays, self.sizes | {callee.counter: trip})
            inner.bind(carried, state)
            results = inner.plan(callee.blocks[0])
            state = results[: len(carried)]
            items.append(results[len(carried) :])
            if [x.shape for x in items[-1]] != [x.shape for x in items[0]]:
                raise ShapeError("a result that is stacked changes its shape")
        if items:
            return [*state, *map(np.stack, zip(*items, strict=True))]
        pairs = zip(callee.empty_shapes, callee.results[len(carried) :], strict=True)
        return state + [np.empty([*map(self.size, shape)], form.dtype) for shape, form in pairs]


class _Script(_Run):
    """A procedure, one element at a time."""

    budget = MOST_STATEMENTS

    def run(self, script):
        for memory in (*script.outputs, *script.scratch):
            if math.prod(shape := [*map(self.size, memory.shape)]) > MOST_ELEMENTS:
                raise TooLarge
            self.arrays[memory] = np.zeros(shape, memory.storage_type)
        for task in np.ndindex(*map(self.size, script.tasks)):
            self.sizes.update(zip(indices_over(script.tasks), task, strict=True))
            self.statements(script.body)
        return [self.arrays[memory] for memory in script.outputs]

    def statements(self, body):
        self.budget -= len(body)
        if self.budget < 0:
            raise TooLarge
        for statement in body:
            match statement:
                case Store(Load(source=Cell() as cell), value):
                    self.arrays[cell] = self.value(value)
                case Store(target, value):
                    self.arrays[target.source][self.position(target)] = self.value(value)
                case For(index, _, inner):
                    for number in range(self.size(index.extent)):
                        self.sizes[index] = number
                        self.statements(inner)
                case When(condition, repeats, inner):
                    while self.value(condition):
                        self.statements(inner)
                        if not repeats:
                            break

    def position(self, load):
        position = tuple(map(self.size, load.sizes))
        assert all(index >= 0 for index in position)
        return position

    def size(self, size):
        terms = symbolic.terms_of(size)
        return sum(factor * math.prod(map(self.atom, atoms)) for atoms, factor in terms)

    def atom(self, atom):
        if isinstance(atom, symbolic.Function):
            return atom.build(*map(self.size, atom.operands))
        if not isinstance(atom, Lookup):
            return self.sizes[atom]
        index, extent = int(self.value(atom.value)), self.size(atom.extent)
        if not -extent * atom.wraps <= index < extent:
            raise InputError(atom.culprit.format(index, extent))
        return index % extent

    def value(self, value):
        if isinstance(value, Literal):
            return value.array
        if isinstance(value, Apply):
            return evaluate_primitive(
                value.primitive, value.dtype, *map(self.value, value.operands)
            )
        if isinstance(value, Load):
            element = self.array(value.source)[self.position(value)]
            return np.asarray(element, working_type(value.dtype))
        if isinstance(value, Guard):
            return self.value(value.operands[self.size(value.sizes[0]) < 0])
        return np.asarray(self.size(value.sizes[0])).astype(value.dtype)
