"""The differences from eager mode that `torch_operators.py` knows, each as narrow as it can be."""

import torch

# Eager mode updates a running mean, folds a scale into a shift, or sums in another order.
_LOSING_INFINITIES = """
    var_mean std_mean native_layer_norm native_group_norm native_batch_norm _native_batch_norm_legit
    _batch_norm_with_update nn.functional.batch_norm nn.functional.group_norm
    nn.functional.instance_norm nn.functional.bilinear linalg.det prod
"""
# Eager mode's vector loop and its scalar loop treat a NaN differently, in a result or a gradient.
_UNSURE_OF_NAN = "hardswish hardshrink hardtanh relu6 scaled_dot_product_attention"
_RANKING = ("sort", "argsort", "topk", "kthvalue", "median", "nanmedian")
_FREE_ZEROS = ("fmax", "fmin", "nn.functional.softshrink")


def _agree(results, expected, is_exempt):
    return len(results) == len(expected) and all(
        x.shape == y.shape
        and x.dtype == y.dtype
        and (torch.isclose(x, y, 1e-2, 1e-2, equal_nan=True) | is_exempt(x, y)).all()
        for x, y in zip(results, expected, strict=True)
    )


def _saturates(ours, theirs):
    """Such a conversion is undefined, and x86 gives the least integer."""
    return not theirs.is_floating_point() and theirs == torch.iinfo(theirs.dtype).min


def _rank_equal_elements(entry, results, expected, call):
    """Whether both lists of indices select the same values."""
    (x, *rest), named = call
    position = int(entry.name in ("topk", "kthvalue"))
    axis = named.get("dim", rest[position] if len(rest) > position else -1)
    ours, theirs = (each[0 if entry.name == "argsort" else 1] for each in (results, expected))
    ours, theirs = (
        x.gather(axis, each if each.dim() == x.dim() else each.unsqueeze(axis))
        for each in (ours, theirs)
    )
    return bool(((ours == theirs) | (ours.isnan() & theirs.isnan())).all())


def find_excuse(entry, results, expected, call):
    """Why the results may differ from `expected`. Either may be an error."""
    if isinstance(expected, Exception):
        if "out" in call[1]:
            return "tracing replaces `out=` by a copy"
        if "without overflow" in str(expected) and entry.name in ("linspace", "logspace"):
            return "an end that is a tensor is not checked for fitting the result's type"
        if isinstance(expected, TypeError) or "as a SymInt" in str(expected):
            return "Dynamo takes arguments that the function's binding does not"
        return None
    if entry.name == "nn.functional.pixel_unshuffle" and not call[0][0].numel():
        return "eager mode returns an empty input as it is"
    if entry.name == "nn.functional.multi_margin_loss" and not call[0][0].numel():
        return "eager mode returns uninitialised memory for an empty batch"
    if entry.name == "nn.functional.embedding_bag" and "must not decrease" in str(results):
        return "eager mode does not define bags whose offsets decrease"
    if isinstance(results, Exception):
        return None
    if entry.name in _RANKING and len(results) > (entry.name != "argsort"):
        has_values = entry.name == "argsort" or _agree(results[:1], expected[:1], torch.eq)
        if has_values and _rank_equal_elements(entry, results, expected, call):
            return "equal elements come in another order"
    if entry.name in ("int", "long", "masked.logsumexp") and _agree(results, expected, _saturates):
        return "a float that does not fit a wide integer saturates"
    makes_nan = any(not x.isfinite().all() for x in call[0] if torch.is_tensor(x))
    if entry.name.removeprefix("nn.functional.") in _UNSURE_OF_NAN.split() and makes_nan:
        return "what eager mode makes of a NaN depends on its place"
    is_large = entry.name == "nn.functional.grid_sample" and max(call[0][0].shape) > 256
    if is_large and torch.allclose(results[0], expected[0], 1e-3, 1e-3):
        return "a large coordinate is rounded at other steps"
    if entry.name == "prod" and _agree(results, expected, lambda x, y: x.isnan() & (y == 0)):
        return "a product overflows before it meets a zero"
    if entry.name in _FREE_ZEROS and _agree(results, expected, torch.eq):
        return "a zero has the other sign"
    if entry.name in _LOSING_INFINITIES.split() and _agree(
        results, expected, lambda x, y: ~x.isfinite() & ~y.isfinite()
    ):
        return "one has an infinity where the other has NaN"
    return None
