"""The inputs that `torch_operators.py` gives to an entry of PyTorch's OpInfo database.

A case is a list of calls that differ only in the elements of their tensors, so it is compiled once.
A call is the positional and the named arguments.
"""

import itertools
import math

import torch
from torch.testing._internal.opinfo.core import BinaryUfuncInfo, UnaryUfuncInfo
from torch.utils._pytree import tree_leaves, tree_map_only

OTHER_TYPES = {
    True: (torch.float64, torch.float16, torch.int64),  # in place of a float
    False: (torch.int32, torch.uint8, torch.float32),
}


def spread(items, count):
    """At most `count` of them, evenly from the first to the last."""
    if len(items) <= count:
        return items
    if count == 1:
        return [items[len(items) // 2]]
    return [items[round(n * (len(items) - 1) / (count - 1))] for n in range(count)]


def call_of(sample):
    return (sample.input, *sample.args), sample.kwargs


def tensors_of(call):
    return [x for x in tree_leaves(call) if isinstance(x, torch.Tensor)]


def replaced(call, old, new):
    return tree_map_only(torch.Tensor, lambda x: new if x is old else x, call)


def edge_values(dtype):
    if dtype == torch.bool:
        return [False, True]
    if not dtype.is_floating_point:
        limits = torch.iinfo(dtype)
        near = [0, -1, 1, 2, -2, 7, -7, 64, 100, limits.min, limits.max]
        return [value for value in near if limits.min <= value <= limits.max]
    limits = torch.finfo(dtype)
    sizes = [math.inf, 0.0, 1.0, 0.5, 2.5, 3.0, 100.0, 1e4, limits.tiny, limits.max]
    return [math.nan, *(sign * size for size in sizes for sign in (1, -1))]


def with_elements(x, value, places):
    """A tensor that is laid out as `x` is, with `value` at some row-major places."""
    flat = x.detach().flatten().clone()
    flat[places] = value
    layout = x.storage_offset(), x.shape, x.stride()
    y = torch.empty(0, dtype=x.dtype).set_(x.untyped_storage().clone(), *layout)
    return y.copy_(flat.view(x.shape)).requires_grad_(x.requires_grad)


def with_edges(call):
    """The call, and the same with an edge value in one, half or all of a tensor's elements."""
    yield call
    for x in tensors_of(call):
        if x.layout != torch.strided or x.is_complex() or not x.numel() or 0 in x.stride():
            continue
        values = edge_values(x.dtype)
        if x.is_floating_point():
            # Sums of the largest numbers overflow or not by their order, which is free.
            values = [value for value in values if not 100 < abs(value) < math.inf]
        for value, places in itertools.product(values, (-1, slice(0, None, 2), slice(None))):
            yield replaced(call, x, with_elements(x, value, places))


def samples(entry, dtype, count, gradients):
    found = entry.sample_inputs_func(entry, "cpu", dtype, gradients)
    return [[call_of(sample)] for sample in spread(list(found), count)]


def references(entry, dtype, count, gradients):
    """The database's longer list of samples, for the entries that have one."""
    if entry.reference_inputs_func is None:
        return []
    found = entry.reference_inputs("cpu", dtype, requires_grad=gradients)
    return [[call_of(sample)] for sample in spread(list(found), count + 2)[1:]]


def _filled(entry, dtype, gradients):
    """The samples whose first tensor has several elements, or else all."""
    calls = [case[0] for case in samples(entry, dtype, math.inf, gradients)]
    return [x for x in calls if any(t.numel() > 1 for t in tensors_of(x)[:1])] or calls


def edges(entry, dtype, count, gradients):
    """NaN, infinities, zeros of both signs, extreme integers, and indices that are out of range."""
    calls = _filled(entry, dtype, gradients)
    if not isinstance(entry, UnaryUfuncInfo | BinaryUfuncInfo) or not calls:
        return [list(with_edges(call)) for call in spread(calls, count)]
    values = torch.tensor(edge_values(dtype), dtype=dtype)
    options = {str((positional[2:], named)): (positional, named) for positional, named in calls}
    chosen = list(options.values())[:count]
    if isinstance(entry, UnaryUfuncInfo):
        x = values.requires_grad_(gradients)
        return [[((x, *positional[1:]), named)] for positional, named in chosen]
    # A call for each right operand, since one that is rejected would hide the others.
    pairs = [(values.clone(), torch.full_like(values, value)) for value in values.tolist()]
    for left, right in pairs:
        if dtype in (torch.int32, torch.int64) and right[0] == -1:
            left.clamp_(min=-torch.iinfo(dtype).max)  # that quotient kills eager mode's process
        left.requires_grad_(gradients)
        right.requires_grad_(gradients)
    return [[((*pair, *positional[2:]), named) for pair in pairs] for positional, named in chosen]


def empties(entry, dtype, count, gradients):
    """The first or the last size of the first tensor is 0, wherever that size occurs."""
    cases = []
    for call, axis in zip(
        spread(_filled(entry, dtype, gradients), count), itertools.cycle((0, -1))
    ):
        if (tensors := tensors_of(call)) and tensors[0].dim():

            def emptied(x, size=tensors[0].shape[axis]):
                if size not in x.shape:
                    return x
                shape = [0 if own == size else own for own in x.shape]
                return torch.empty(shape, dtype=x.dtype, requires_grad=x.requires_grad)

            cases.append([tree_map_only(torch.Tensor, emptied, call)])
    return cases


def mixed(entry, dtype, count, gradients):
    """One tensor at a time has another type than the others."""
    calls = _filled(entry, dtype, gradients)
    most = max(map(len, map(tensors_of, calls)), default=0)
    fullest = [call for call in calls if len(tensors_of(call)) == most > 1]
    return [
        [replaced(call, x, x.detach().to(other).requires_grad_(keeps and other.is_floating_point))]
        for call in spread(fullest, count)
        for x in tensors_of(call)[:3]
        for keeps in [x.requires_grad]
        for other in OTHER_TYPES[x.is_floating_point()]
        if other != x.dtype
    ]


def errors(entry, dtype, count, gradients):
    """All of the inputs that the database lists as rejected."""
    if entry.error_inputs_func is None:
        return []
    return [[call_of(each.sample_input)] for each in entry.error_inputs("cpu")]


KINDS = {each.__name__: each for each in (samples, references, edges, empties, mixed, errors)}
