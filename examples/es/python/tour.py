"""Each kind of port and attribute. One graph holds them all, as an output each.

The transformer block is ../../transformer_block.py.
"""

import numpy as np

import ge
from ge.es import GraphBuilder
from ge.es.all import Add, AddN, Assign, Identity, If, LeakyRelu, MatMul, ReduceSum, Split


def scaling(name, factor):
    builder = GraphBuilder(name)
    return builder.build_and_reset([builder.create_input(0) * factor])


builder = GraphBuilder("tour")
x = builder.create_input(0, name="x", shape=[2, 2])

# A private attribute is kept in the graph's file, for passes and tools.
leaky = LeakyRelu(x, negative_slope=0.5)
builder.set_node_attr_string(leaky, "_layer", "activation")

# Without the control edge, the read could come before the assignment.
variable = builder.create_variable(0, "latest").set_shape([2, 2])
read = Identity(variable)
builder.add_control_dependency(read, [Assign(variable, x)])

(chosen,) = If(ReduceSum(x, [0, 1]) < 0, [x], 1, scaling("then", 2), scaling("else", -1))

topics = {
    "plain inputs": (Add(x, x), [2, -4, 6, 8]),
    "optional input, absent": (MatMul(x, x), [-5, -10, 15, 10]),
    "optional input, given": (MatMul(x, x, [10.0, 20.0]), [5, 10, 25, 30]),
    "dynamic inputs": (AddN([x, x, x]), [3, -6, 9, 12]),
    "dynamic outputs": (Split(0, x, 2)[1], [3, 4]),
    "attributes": (leaky, [1, -1, 3, 4]),
    "control edges": (read, [1, -2, 3, 4]),
    "If": (chosen, [-1, 2, -3, -4]),
    "operator overloading": ((x * x - 2 * x) / x + 1, [0, -3, 2, 3]),
}
model = ge.compile(builder.build_and_reset([holder for holder, _ in topics.values()]))
for (topic, (_, want)), got in zip(topics.items(), model([[1, -2], [3, 4]]), strict=True):
    np.testing.assert_allclose(got.ravel(), want, atol=1e-6)
    print(f"{topic:22}", *got.ravel(), "as expected")
