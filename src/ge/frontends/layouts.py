"""Some of GE's operators obey the format of their operand. Those of other frameworks never do."""

from ge.es import TensorHolder
from ge.graph import Format


def reading_as(layout: Format, result: TensorHolder) -> TensorHolder:
    """`result`, whose node now takes its first operand as `layout`, however that is labelled."""
    result.node.inputs[0].description.set_format(layout).set_origin_format(layout)
    result.get_owner_builder().forget_inference(result.node)
    return result
