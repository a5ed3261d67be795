"""Class probabilities from those of pairs of classes."""

from ge._base.symbolic import equality
from ge._compiler.loops.procedures import Procedure
from ge._compiler.loops.program import require_equal
from ge._compiler.loops.tensor import Tensor, compute, vector_of
from ge._compiler.loops.values import guard, literal
from ge.error import ShapeError
from ge.ops.core.definition import Float, operator

_MOST_ROUNDS, _TOLERANCE = 100, 0.005


@operator(ours=True)
def CoupleProbabilities(wins: Float) -> Float:
    """Each class's probability, where `wins[n, i, j]` is that of class i against class j.

    It is the second method of Wu, Lin and Weng (2004). It stops when LIBSVM does, since the models
    were trained and checked with that.
    """
    if wins.rank != 3:
        raise ShapeError(f"wins must have rank 3, not {wins}")
    require_equal(wins.shape[1], wins.shape[2], "wins has {} rows but {} columns")
    rows, classes = wins.shape[0], vector_of(wins.shape[1:2]).integer()
    zero = literal(0, wins.dtype)
    others: Tensor = compute(wins.shape, lambda n, i, j: guard(equality(i, j), zero, wins[n, i, j]))
    squares = (others * others).sum([1])
    # The result minimises p Q p, among those that sum to 1.
    form = compute(
        wins.shape,
        lambda n, i, j: guard(equality(i, j), squares[n, i], -wins[n, i, j] * wins[n, j, i]),
    )
    code = Procedure("couple_probabilities", [rows])
    (n,) = code.task
    shares, slopes = code.output([rows, classes], wins.dtype), code.scratch([classes], wins.dtype)
    with code.loop(classes) as i:
        shares[n, i] = 1 / max(classes, 1)
    rounds = code.cell(_MOST_ROUNDS)
    with code.as_long_as(rounds.value > 0):
        level, error = code.cell(zero), code.cell(zero)
        with code.loop(classes) as i:
            slopes[i] = 0
            with code.loop(classes) as j:
                slopes[i] += form[n, i, j] * shares[n, j]
            level.value += shares[n, i] * slopes[i]
        with code.loop(classes) as i:
            error.value = error.value.maximum(abs(slopes[i] - level.value))
        rounds.value -= 1
        with code.when(error.value < _TOLERANCE / max(classes, 1)):
            rounds.value = -1
        with code.when(rounds.value >= 0), code.loop(classes) as i:
            step = code.keep((level.value - slopes[i]) / form[n, i, i])
            shares[n, i] += step
            level.value += step * (step * form[n, i, i] + 2 * slopes[i])
            level.value /= (1 + step) * (1 + step)
            with code.loop(classes) as j:
                slopes[j] = (slopes[j] + step * form[n, i, j]) / (1 + step)
                shares[n, j] /= 1 + step
    return code.finish(8 * classes * classes)[0]
