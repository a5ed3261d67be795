"""The programs that a released manual shows keep working.

`manual_0_1` has every block of the README and the manual at commit d1d7af7. Never edit it.
"""

from pathlib import Path

import pytest
from reader import run_as_a_reader

import ge

PAGES = sorted(Path(__file__).parent.glob("manual_*/*.txt"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_blocks_of_a_released_page_run_unchanged(page, tmp_path):
    run_as_a_reader(page, tmp_path)


def test_the_names_that_its_text_shows_exist():
    from ge.frontends.onnx.backend import prepare
    from ge.frontends.tensorflow.converters import CONVERTERS
    from ge.passes.bootstrap import load_pass_plugins

    assert issubclass(ge.building.OptionWarning, UserWarning) and "Conv2D" in CONVERTERS
    assert all(map(callable, (prepare, load_pass_plugins, ge.distributed.create_group)))


def test_a_package_that_a_released_gen_esb_wrote_builds_its_nodes():
    exec(Path(__file__).with_name("generated_0_1.txt").read_text("utf-8"), names := {})
    x = ge.es.GraphBuilder().create_input(0)
    assert names["Blend"](x, x, share=0.5).y.node.get_attr("share") == 0.5
