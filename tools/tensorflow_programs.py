"""Small programs with checks, control flow and lists, for tools/tensorflow_operators.py.

Each takes a matrix and a number, and fails for some of them.
"""

import itertools
import os
from collections.abc import Iterator
from functools import partial

import numpy as np
import tensorflow as tf
from tensorflow_cases import Case

raw, debugging, FLOAT = tf.raw_ops, tf.debugging, {"element_dtype": tf.float32}
MATRICES = [
    np.array(rows, np.float32)
    for rows in ([[1, 2, 3], [4, 5, 6]], [[1, 2, 3], [4, -5, 6]], [[1, 2], [3, np.inf], [5, 6]])
]
FEEDS = [[x, np.array(n, np.int32)] for x, n in itertools.product(MATRICES, range(-1, 5))]


def after(operation, result):
    with tf.control_dependencies([operation]):
        return tf.identity(result)


def loop(count, step, *state):
    """`step` takes the trip's number and the state."""
    return tf.while_loop(
        lambda i, *_: i < count, lambda i, *rest: (i + 1, *step(i, *rest)), (0, *state)
    )[1:]


# Checks


def assertions(x, n):
    texts = [tf.strings.join(["n is", tf.strings.as_string(n)]), tf.strings.format("is {}", n)]
    checks = [
        debugging.assert_non_negative(x, message="x has a sign"),
        tf.Assert(n < 3, texts),
        debugging.assert_rank(x, 2),
        debugging.assert_none_equal(n, 1),
    ]
    return after(tf.group(checks), x * 2)


def numerics(x, n):
    checked = debugging.check_numerics(x / tf.cast(n, tf.float32), "the ratio")
    half = raw.CheckNumericsV2(tensor=tf.cast(x, tf.float16) * 30.0, message="halves")
    return tf.shape(checked), half


def shapes(x, n):
    return tf.cond(n > 1, lambda: tf.ensure_shape(x, [None, 3]) + 1, lambda: x)


def in_branches(x, n):
    def inner():
        never = lambda: after(tf.Assert(False, ["n is four"]), x)  # noqa: E731
        return tf.cond(n > 3, never, lambda: after(debugging.assert_positive(x), -x))

    def constant():
        return debugging.check_numerics(tf.constant([[np.nan]]), "a constant")

    return tf.cond(n > 1, inner, lambda: tf.cond(n < 0, constant, lambda: x))


def in_loops(x, n):
    def step(i, total):
        checked = tf.cond(i > 1, lambda: debugging.check_numerics(x, "late"), lambda: total)
        return [after(debugging.assert_less(i, 3, message="too many trips"), total + checked)]

    def going(i):
        return after(tf.Assert(tf.logical_or(i < 1, tf.reduce_min(x) > 0), ["in cond"]), i < n)

    counted = tf.nest.flatten(tf.while_loop(going, lambda i: [i + 1], [0]))[0]
    return after(counted, loop(n, step, x)[0])


def in_calls(x, n):
    @tf.function(autograph=False)
    def fails():
        tf.Assert(False, ["it was called"])
        return 1.0

    @tf.function(autograph=False)
    def positive(y):
        debugging.assert_positive(y)
        return y + 1

    return tf.cond(
        n > 2, lambda: x * fails(), lambda: tf.cond(n > 0, lambda: positive(x), lambda: x)
    )


def unread(x, n):
    """Only a tf.function keeps these."""
    debugging.assert_greater(n, -1, message="nothing reads this")
    debugging.check_numerics(x, "nor this")
    loop(n, lambda i: tf.Assert(i < 3, [i]) and [])
    tf.cond(n > 1, lambda: [debugging.assert_positive(x), 0][1], lambda: 0)
    tf.print("x is", x, output_stream=f"file://{os.devnull}")
    return -x


def by_switches(x, n):
    low, high = raw.Switch(data=x, pred=n > 2)
    high = after(raw.Assert(condition=tf.reduce_all(x > 0), data=[high]), high)
    return raw.Merge(inputs=[debugging.check_numerics(low, "low"), high])


def division(x, n):
    return tf.cond(n > 0, lambda: 7 // (n - 2), lambda: tf.size(x) % (n + 1))


def variables(table, x, n):
    return tf.gather(table, [n, 0]), table * x[0, 0]


def empty_batch(x, n):
    rows = tf.zeros([abs(n), 2, 3]) + x[0, 0]
    return tf.reshape(rows, [tf.shape(rows)[0], -1]), tf.reshape(rows, [-1, tf.shape(rows)[0], 2])


def functional(x, n):
    traced = tf.function(lambda y: tf.ensure_shape(y, [2, 3]))
    chosen = tf.switch_case(n, [lambda: x, lambda: traced(x), lambda: -x])
    checked = tf.switch_case(n, [lambda: x, lambda: x, lambda: debugging.check_numerics(x, "")])
    return chosen, checked, loop(n, lambda i, y: [y * 2], x)


def sources(x, n):
    """Of random numbers, only the shapes and the ranges can be compared."""
    uniform, normal = tf.random.uniform([n, 2]), tf.random.normal([n], dtype=tf.float64)
    value = tf.make_tensor_proto(2.0)
    attributes = {"value": {"tensor": value}, "dtype": {"type": value.dtype}}
    attributes = {key: tf.compat.v1.AttrValue(**each) for key, each in attributes.items()}
    graph = tf.compat.v1.get_default_graph()
    host = graph._create_op_internal("HostConst", [], [tf.float32], attrs=attributes).outputs[0]
    default = raw.PlaceholderWithDefault(input=x * host, shape=None)
    return tf.floor(uniform), tf.math.is_finite(normal), default


# Lists


def stacked(items, shape=-1, count=-1):
    return raw.TensorListStack(input_handle=items, element_shape=shape, num_elements=count, **FLOAT)


def reserved(shape, count):
    return raw.TensorListReserve(element_shape=shape, num_elements=count, **FLOAT)


def pushed(x, n, shape=-1, most=-1):
    items = raw.EmptyTensorList(element_shape=shape, max_num_elements=most, **FLOAT)
    items = raw.TensorListPushBack(input_handle=items, tensor=x)
    return loop(n, lambda i, items: [raw.TensorListPushBack(input_handle=items, tensor=x)], items)[
        0
    ]


def greatest_length(x, n):
    return stacked(pushed(x, n, most=3))


def greatest_length_from_data(x, n):
    return raw.TensorListLength(input_handle=pushed(x, 1, most=n))


def declared_items(x, n):
    return stacked(pushed(x, n, shape=[-1, 3]))


def declared_length(x, n):
    return stacked(pushed(x, n), count=2)


def declared_stack(x, n):
    return stacked(pushed(x, n), shape=[2, -1])


def declared_when_empty(x, n):
    def filled(shape):
        write = lambda i, items: [raw.TensorListSetItem(input_handle=items, index=i, item=x)]  # noqa: E731
        return loop(n, write, reserved(shape, n))[0]

    return tf.cond(
        x[1, 1] > 0, lambda: stacked(filled([-1, -1]), tf.shape(x)), lambda: stacked(filled(-1))
    )


def popping(x, n):
    def pop(items):
        return raw.TensorListPopBack(input_handle=items, element_shape=-1, **FLOAT)

    items, top = pop(pop(pushed(x, n))[0])
    return top, raw.TensorListLength(input_handle=items)


def getting(x, n):
    items = raw.TensorListFromTensor(tensor=x, element_shape=[3])
    one = raw.TensorListGetItem(input_handle=items, index=n, element_shape=-1, **FLOAT)
    return one, raw.TensorListGather(input_handle=items, indices=[1, n], element_shape=-1, **FLOAT)


def setting(x, n):
    return stacked(raw.TensorListSetItem(input_handle=reserved([-1, 3], 3), index=n, item=x))


def growing(x, n):
    items = raw.TensorListSetItem(
        input_handle=reserved(-1, 2), index=abs(n), item=x, resize_if_index_out_of_bounds=True
    )
    return stacked(items)


def scattering(x, n):
    items = raw.TensorListScatterIntoExistingList(
        input_handle=reserved([3], 2), tensor=x, indices=[0, n % 3]
    )
    return stacked(items)


def reserving(x, n):
    items = reserved(-1, n)
    return raw.TensorListLength(input_handle=items), stacked(items, shape=tf.shape(x))


def blank_item(x, n):
    items = reserved([-1, 3], 2)
    return raw.TensorListGetItem(input_handle=items, index=n, element_shape=[2, -1], **FLOAT)


def joining(x, n):
    none = tf.zeros([0], tf.int64)
    return raw.TensorListConcatV2(
        input_handle=pushed(x, n), element_shape=[-1, 3], leading_dims=none, **FLOAT
    )


# TensorArrays


def rows_of(x, **options):
    return tf.TensorArray(tf.float32, tf.shape(x)[0], **options).unstack(x)


def reading_twice(x, n):
    rows, kept = rows_of(x), rows_of(x, clear_after_read=False)
    return rows.read(0) + rows.read(n), kept.read(1) + kept.read(n), kept.stack()


def reading_in_loops(x, n):
    rows = rows_of(x)

    def step(i, total):
        inner = lambda: loop(i, lambda j, y: [y + rows.gather([j + 1])[0]], total)[0]  # noqa: E731
        return [tf.cond(i > 0, inner, lambda: total + rows.read(i))]

    return loop(n, step, x[0])


def reading_in_branches(x, n):
    rows = rows_of(x)
    return rows.read(0) + tf.cond(n > 1, lambda: rows.read(n - 2), lambda: rows.read(1))


def writing_twice(x, n):
    array = tf.TensorArray(tf.float32, 0, dynamic_size=True, element_shape=[None, 3]).write(2, x)
    (array,) = loop(n, lambda i, array: [array.write(i, x)], array)
    result = array.gather([2]), array.size()
    with tf.control_dependencies(result):
        return after(array.close(), result[0]), result[1]


def writing_outside(x, n):
    return tf.TensorArray(tf.float32, 2).write(1, x).write(n, x).concat()


def programs() -> Iterator[Case]:
    forms = {
        "v1 v2 function lowered live": [
            assertions, numerics, shapes, in_branches, in_loops, in_calls,
        ],
        "function lowered live": [unread],
        "live": [partial(variables, tf.Variable(MATRICES[0]))],
        "old": [shapes],
        "v1 v2": [division, greatest_length],
        "v2": [
            functional, empty_batch, sources, greatest_length_from_data, declared_items,
            declared_length, declared_stack, popping, getting, setting, growing, scattering,
            reserving, blank_item, joining, declared_when_empty,
        ],
        "v1": [
            by_switches, reading_twice, reading_in_loops, reading_in_branches, writing_twice,
            writing_outside,
        ],
    }  # fmt: skip
    for names, functions in forms.items():
        for function, form in itertools.product(functions, names.split()):
            name = getattr(function, "func", function).__name__
            yield Case(name, form, function, FEEDS, form=form)
