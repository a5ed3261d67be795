"""Making a failing case small."""


def shrink(case, fails):
    """A case of which `fails` still holds, and holds of none that is one step smaller."""
    while smaller := next(filter(fails, _smaller_cases(case)), None):
        case = smaller
    return case


def _smaller_cases(case):
    if len(case.calls) > 1:
        yield from (case.pruned(calls=[call]) for call in case.calls)
    if len(case.outputs) > 1:
        yield from (case.pruned(outputs=[x]) for x in case.outputs)
    # Stop earlier, or start later: the results of a node that is taken out become inputs.
    for node in case.nodes[:-1]:
        yield case.pruned(outputs=node.outputs)
    for node in reversed(case.nodes[:-1]):
        yield case.pruned(nodes=[other for other in case.nodes if other is not node])
    if len(case.outputs) > 2:
        for output in case.outputs:
            yield case.pruned(outputs=[x for x in case.outputs if x is not output])
    if case.apart:
        yield case.pruned(apart="")
    for quirk in case.quirks:
        yield case.pruned(quirks=case.quirks - {quirk})
