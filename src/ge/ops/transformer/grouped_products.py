"""Matrix products in which each group of rows has a matrix of its own, such as an expert's.

Each group is an ordinary product whose number of rows comes from data. So constant matrices are
packed while compiling, and one that gets no row is never read.
"""

from collections.abc import Callable, Sequence

from ge._base.symbolic import Size, maximum, minimum
from ge._base.types import FLOAT32, FLOATS, INT64
from ge._compiler.loops.checks import check
from ge._compiler.loops.program import current_program, require, require_equal
from ge._compiler.loops.stages import Constant
from ge._compiler.loops.tensor import Tensor, compute, full, vector_of
from ge._compiler.loops.values import Value, choose, literal
from ge.error import DataTypeError, GraphError, ShapeError, UnsupportedError
from ge.ops.arrays.gathering import check_indices
from ge.ops.arrays.joining import concatenate
from ge.ops.arrays.padding import padded
from ge.ops.arrays.positions import positions
from ge.ops.arrays.scattering import scatter_slices
from ge.ops.arrays.slicing import Span, take_spans
from ge.ops.core.definition import Ints, expect_one_of, operator
from ge.ops.maths.matmul import BatchMatMul
from ge.ops.maths.scans import running
from ge.ops.nn.layouts import expect_rank, expect_shape
from ge.ops.quantised.scaled_products import decoded_scale, integer_product

_MOST_GROUPS = 1024


def group_spans(group_list: Tensor | None, kind: int, count: int, rows: Size) -> list[Span]:
    """The rows of each group. `group_list` has running totals for `kind` 0, and counts for 1."""
    expect_one_of("group_list_type", kind, (0, 1))
    if group_list is None:
        raise GraphError("input group_list is not connected")
    check_indices(group_list)
    listed = expect_shape(group_list, "group_list", count).astype(INT64)
    totals = running(listed, 0, Value.__add__, 0) if kind else listed
    starts = padded(totals, {0: (1, -1)}, literal(0, INT64))
    # Each length is a symbol of its own, since cost models would take a difference of two for 0.
    both = concatenate([starts, totals - starts], 0)
    is_known = isinstance(both.source, Constant)
    sizes = both.sizes() if is_known else current_program().measure(both.source, 2 * count)
    for start, length in (pairs := list(zip(sizes[:count], sizes[count:], strict=True))):
        problem = "group_list gives a group {} rows from row {} on, but there are {}"
        require(minimum(length, rows - start - length), problem, length, start, rows)
    return [Span(start, maximum(length, 0)) for start, length in pairs]


def matrices_in(stack: Tensor, name: str, rank: int = 3) -> list[Tensor]:
    """The slices along the first axis, whose size must be known while compiling."""
    expect_rank(stack, rank, name)
    if not 1 <= (count := vector_of(stack.shape[:1]).integer()) <= _MOST_GROUPS:
        raise UnsupportedError(f"{name} has {count} groups, not from 1 to {_MOST_GROUPS}")
    return [stack.row(n) for n in range(count)]


def by_group(x: Tensor, spans: Sequence[Span], layer: Callable[[int, Tensor], Tensor]) -> Tensor:
    """`layer(group, rows)` of the groups, joined. Rows that are in no group give zeros."""
    results = [layer(n, take_spans(x, {0: span})) for n, span in enumerate(spans)]
    for result in results:
        require_equal(result.shape[1], results[0].shape[1], "groups give {} and {} columns")

    def element(row: Size, column: Size) -> Value:
        choices = [y[row - span.start, column] for y, span in zip(results, spans, strict=True)]
        starts = [*(span.start for span in spans), spans[-1].start + spans[-1].length]
        return choose(row, starts, [*choices, literal(0, results[0].dtype)])

    return compute([x.shape[0], results[0].shape[1]], element)


def _used(tensors: list[Tensor]) -> list[Tensor]:
    """torchair writes an unused list as one empty tensor."""
    return [] if len(tensors) == 1 and tensors[0].size == 0 else tensors


@operator(outputs="*y", may_be_empty="bias scale offset antiquant_scale antiquant_offset")
def GroupedMatmul(
    x: list[Tensor],
    weight: list[Tensor],
    bias: list[Tensor],
    scale: list[Tensor],
    offset: list[Tensor],
    antiquant_scale: list[Tensor],
    antiquant_offset: list[Tensor],
    group_list: Tensor | None,
    per_token_scale: Tensor | None,
    *,
    split_item: int = 0,
    dtype: int = 0,
    transpose_weight: bool = False,
    transpose_x: bool = False,
    group_type: int = -1,
    group_list_type: int = 0,
    act_type: int = 0,
    tuning_config: Ints = (0,),
) -> list[Tensor]:
    """`x[i] @ weight[i] + bias[i]` for each group i, of floats.

    With `group_type` 0, one `x` is cut into groups of rows by `group_list`: running totals for
    `group_list_type` 0 and counts for 1. `weight` and `bias` may each be one stack. `split_item` 0
    and 1 give an output for each group. 2 and 3 give one, with zeros in the rows beyond the groups.
    The inputs for quantisation must be unused.
    """
    unused = {"scale": scale, "offset": offset, "antiquant_scale": antiquant_scale}
    unused |= {"antiquant_offset": antiquant_offset}
    unused |= {"per_token_scale": [] if per_token_scale is None else [per_token_scale]}
    for name in (name for name, tensors in unused.items() if _used(tensors)):
        raise UnsupportedError(f"input {name} is not supported")
    expect_one_of("group_type", group_type, (-1, 0))
    expect_one_of("split_item", split_item, (0, 1, 2, 3))
    expect_one_of("act_type", act_type, (0,))
    if len(types := {each.dtype for each in (*x, *weight)}) > 1 or not types <= FLOATS:
        raise DataTypeError(f"x and weight must have one float type, not {sorted(map(str, types))}")
    if len(weight) == 1 and weight[0].rank == 3:
        weight = matrices_in(weight[0], "weight")
    if len(bias := _used(bias)) == 1 and bias[0].rank == 2:
        bias = matrices_in(bias[0], "bias", rank=2)
    is_cut = group_type == 0 and len(x) == 1 and (len(weight) > 1 or group_list is not None)
    if len(bias) not in (0, len(weight)) or not (is_cut or len(x) == len(weight)):
        raise ShapeError(f"{len(x)} x and {len(bias)} biases do not fit {len(weight)} weights")
    for each in (*weight, *(x if is_cut or transpose_x or split_item >= 2 else ())):
        expect_rank(each, 2, "each weight, and each x that is cut, joined or transposed,")
    x = [each.transpose([1, 0]) if transpose_x else each for each in x]

    def layer(group: int, rows: Tensor) -> Tensor:
        y = BatchMatMul(rows, weight[group], adj_x2=transpose_weight)
        return y + expect_shape(bias[group], "bias", y.shape[-1]).astype(y.dtype) if bias else y

    if is_cut:
        spans = group_spans(group_list, group_list_type, len(weight), x[0].shape[0])
        if split_item >= 2:
            return [by_group(x[0], spans, layer)]
        x = [take_spans(x[0], {0: span}) for span in spans]
    results = [layer(group, rows) for group, rows in enumerate(x)]
    return [concatenate(results, 0)] if split_item >= 2 else results


@operator()
def GroupedMatmulFinalizeRouting(
    x: Tensor,
    w: Tensor,
    scale: Tensor | None,
    bias: Tensor | None,
    pertoken_scale: Tensor | None,
    group_list: Tensor | None,
    shared_input: Tensor | None,
    logit: Tensor | None,
    row_index: Tensor | None,
    offset: Tensor | None,
    *,
    dtype: int = 0,
    shared_input_weight: float = 1.0,
    shared_input_offset: int = 0,
    transpose_x: bool = False,
    transpose_w: bool = False,
    output_bs: int = 0,
    group_list_type: int = 1,
    tuning_config: Ints = (0,),
) -> Tensor:
    """GroupedMatmul of 8-bit operands, whose rows are added up into `output_bs` rows of float32.

    Row i, of expert e, adds `((x[i] @ w[e]) * scale[e] * pertoken_scale[i] + bias[e]) * logit[i]`
    to row `row_index[i]`. Rows beyond the groups add nothing. `shared_input * shared_input_weight`
    is added from row `shared_input_offset` on. An `offset` must be all zeros.
    """
    expect_one_of("dtype", dtype, (0,))
    expect_rank(x, 2)
    x, experts = x.transpose([1, 0]) if transpose_x else x, matrices_in(w, "w")
    rows, columns = x.shape[0], w.shape[1 if transpose_w else 2]
    spans = group_spans(group_list, group_list_type, len(experts), rows)
    if offset is not None:
        check(offset.equal(0), "an offset other than 0 is not supported")

    def of_expert(table: Tensor, name: str, group: int) -> Tensor:
        table = table.squeeze([1]) if table.rank == 3 else table
        return expect_shape(table, name, len(experts), columns).row(group).astype(FLOAT32)

    def of_rows(vector: Tensor, name: str, group: int) -> Tensor:
        vector = expect_shape(vector, name, rows).astype(FLOAT32)
        return take_spans(vector, {0: spans[group]}).unsqueeze([1])

    def layer(group: int, part: Tensor) -> Tensor:
        y = integer_product(part, experts[group], (False, transpose_w)).astype(FLOAT32)
        y = y if scale is None else y * of_expert(decoded_scale(scale), "scale", group)
        y = y if pertoken_scale is None else y * of_rows(pertoken_scale, "pertoken_scale", group)
        y = y if bias is None else y + of_expert(bias, "bias", group)
        return y if logit is None else y * of_rows(logit, "logit", group)

    require(output_bs, "output_bs is {}", output_bs)
    y = _shared_rows(shared_input, shared_input_offset, output_bs or rows, columns)
    places = positions(rows) if row_index is None else expect_shape(row_index, "row_index", rows)
    used = {0: Span(0, spans[-1].start + spans[-1].length)}
    places, terms = (take_spans(each, used) for each in (places, by_group(x, spans, layer)))
    return scatter_slices(y * shared_input_weight, places.unsqueeze([1]), terms, "add")


def _shared_rows(shared: Tensor | None, first: int, rows: Size, columns: Size) -> Tensor:
    if shared is None:
        return full([rows, columns], literal(0, FLOAT32))
    shared = expect_shape(shared, "shared_input", *shared.shape[:1], columns).astype(FLOAT32)
    after = rows - first - shared.shape[0]
    problem = "{} shared rows from row {} on do not fit {} rows"
    require(minimum(first, after), problem, shared.shape[0], first, rows)
    return padded(shared, {0: (first, after)}, literal(0, FLOAT32))
