"""The steps by which a case grows. A step is a function of a `Grower` that adds a node or a few.

To add an operator, write a step in the file of its family and list it in that file's `STEPS`.
"""

from fuzz.growing import Grower
from fuzz.steps import arithmetic, control, images, indexing, layers, ordering, quantised, views

FAMILIES = {
    module.__name__.rpartition(".")[2]: module.STEPS
    for module in (arithmetic, views, indexing, layers, images, ordering, control, quantised)
}


def random_case(seed, families=tuple(FAMILIES), nodes=None):
    """A few steps are favoured in each case, so that they meet one another."""
    g = Grower(seed)
    steps = [step for family in families for step in FAMILIES[family]]
    theme = g.choice([FAMILIES[g.choice(families)], g.choices(steps, k=4), g.choices(steps, k=6)])
    g.steps = steps + g.choices(theme, k=len(steps)) + [arithmetic.binary] * (len(steps) // 6)
    g.grow(nodes or g.choice([1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6, 11]))
    return g.finish()
