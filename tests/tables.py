"""Checking many operators in one graph, which takes far less time than compiling each."""

import numpy as np
import pytest
from support import assert_same, graph_of

import ge


def check_table(table, *calls, tolerance=1e-5):
    """`table(*inputs)` gives rows of a holder and its reference, a function of the arrays.

    It is compiled for the shapes of the first call, and with symbolic sizes for all of them.
    """
    forms = []
    for arrays in zip(*calls, strict=True):
        axes = zip(*(array.shape for array in arrays), strict=True)
        forms.append(([n[0] if len(set(n)) == 1 else str(n) for n in axes], arrays[0].dtype))
    _check(table, calls[0], calls[:1], tolerance)
    if len(calls) > 1:
        _check(table, forms, calls, tolerance)


def _check(table, forms, calls, tolerance):
    rows = []

    def function(*inputs):
        rows.extend(table(*inputs))
        return [holder for holder, _ in rows]

    model = ge.compile(graph_of(function, *forms))
    for arrays in calls:
        for got, (holder, reference) in zip(model.run(arrays), rows, strict=True):
            try:
                with np.errstate(all="ignore"):
                    assert_same(got, np.asarray(reference(*arrays)), tolerance)
            except AssertionError as error:
                error.add_note(
                    f"{holder.node}, {holder.node.place}, for {[x.shape for x in arrays]}"
                )
                raise


def assert_refused(error, text, function, *inputs):
    """The error comes with static sizes and with symbolic ones, at the latest when it runs."""
    for forms in (inputs, [([-1] * x.ndim, x.dtype) for x in inputs]):
        with pytest.raises(error, match=text):
            ge.compile(graph_of(function, *forms)).run(inputs)
