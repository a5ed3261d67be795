"""The source has no import circles, not even through an import inside a function."""

import graphlib

import grimp


def test_imports_form_no_circle():
    graph = grimp.build_graph(
        "ge", "acl", "ais_bench", exclude_type_checking_imports=True, cache_dir=None
    )
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    order = list(graphlib.TopologicalSorter(imports).static_order())  # it raises at a circle
    assert order.index("ge._runtime.model") < order.index("ge._api")
