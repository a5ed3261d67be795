"""The two forms of a fusion switch file."""

import json

import pytest
from support import graph_of, random

import ge
from ge._compat.building import Settings
from ge.building import OptionWarning
from ge.error import InputError
from ge.es.all import Exp, Relu


@pytest.fixture
def options_of(tmp_path):
    def read(data):
        (tmp_path / "switch.cfg").write_bytes(data)
        return Settings.parse({"fusion_switch_file": str(tmp_path / "switch.cfg")}).options

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_the_text_form_as_editors_save_it(options_of, encoding):
    options = options_of("# \u5173\u95ed\r\nOne:off\r\n\r\n Two : ON  # kept".encode(encoding))
    assert options.fusion and options.passes.switches[1] == {"One": False, "Two": True}


def test_the_text_form_has_one_all_for_both_sections(options_of):
    assert not options_of(b"ALL:off\nOne:on").fusion
    with pytest.raises(InputError, match='line 2 is "Two=off"'):
        options_of(b"One:on\nTwo=off")


def test_ub_fusion_governs_kernels(options_of, tmp_path):
    graph, counts = graph_of(lambda x: Exp(Relu(x)), random(4)), []
    for section in ("GraphFusion", "UBFusion"):
        options = options_of(json.dumps({"Switch": {section: {"ALL": "off"}}}).encode())
        model = ge.compile(graph, options={"fusion_switch_file": tmp_path / "switch.cfg"})
        counts.append((options.fusion, len(model.kernels)))
    assert counts == [(True, 1), (False, 2)]
    with pytest.warns(OptionWarning, match="only ALL .*TbePool2dQuantFusionPass"):
        assert options_of(b'{"Switch": {"UBFusion": {"TbePool2dQuantFusionPass": "off"}}}').fusion
