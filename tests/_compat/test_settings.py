"""Reading options: the table, values as users type them, and GE's error codes."""

import re
import warnings
from dataclasses import fields
from pathlib import Path

import pytest

from ge._compat.building import KEYS, Settings, Treatment, notices
from ge.building import OptionWarning
from ge.error import InputError, UnsupportedError
from ge.graph import DataType


@pytest.fixture(autouse=True)
def new_process(monkeypatch):
    monkeypatch.setattr(notices, "_noted", set())


def names_of(treatment):
    return {name for key in KEYS if key.treatment is treatment for name in key.names}


def test_the_manual_lists_every_key_under_its_treatment():
    manual = (Path(__file__).parents[2] / "docs/reference/options.md").read_text("utf-8")
    sections = re.findall(r"(?ms)^## Options .*?(?=^##)", manual)
    for treatment, section in zip(Treatment, sections, strict=True):
        first_cells = "".join(re.findall(r"^\| (`.*?) \|", section, re.MULTILINE))
        assert set(re.findall("`(.*?)`", first_cells)) == names_of(treatment)


def test_applied_keys_are_the_fields_and_no_name_is_used_twice():
    flags = {key.field for key in KEYS if key.treatment is Treatment.APPLIED}
    assert flags == {each.name for each in fields(Settings)} - {"given"}
    assert len({name for key in KEYS for name in key.names}) == sum(len(k.names) for k in KEYS)


@pytest.mark.parametrize(
    "text",
    [
        "a:0:1,-1,2~8;b:",
        " a:0 : 1 , -1 , 2 ~ 8 ; b : ; ",
        '"a:0:1,-1,2~8;b:"',
        "'a:0':1,-1,2~8,;;'b':\r\n",
        "\u201ca:0:[1,-1,2~8];b:[]\u201d",
        "a:0:(1, -1, 2~8);\tb:()",
    ],
)
def test_shapes_as_they_are_typed(text):
    assert Settings.parse({"input_shape": text}).input_shape == {"a:0": (1, -1, (2, 8)), "b": ()}


def test_values():
    settings = Settings.parse(
        {
            "ge.inputShape": "x:4~-1;y:-2",
            "ge.dynamicBatchSize": "1, 2,4,",
            "ge.outputNodeName": "a:0; b:1;",
            "ge.outputDatatype": "a:0:fp16;b:1:UINT8",
            "ge.externalWeight": "2",
            "ge.oo.level": "O1",
            "ge.exec.disableReuseMemory": "1",
            "ge.enableSingleStream": "True",
            "target": "neon",
            "insert_op_conf": "",
        }
    )
    assert settings.input_shape == {"x": ((4, None),), "y": (-2,)}
    assert settings.dynamic_batch_size == ((1,), (2,), (4,))
    assert (settings.out_nodes, settings.external_weight) == (("a:0", "b:1"), 2)
    assert settings.output_type == {"a:0": DataType.DT_FLOAT16, "b:1": DataType.DT_UINT8}
    options = settings.options
    assert options.target.name == "neon"
    assert not (options.fusion or options.reuse_memory or options.streams)


@pytest.mark.parametrize(
    ("key", "text", "message"),
    [
        ("input_shape", "1,3", "E10002.*a name, a colon"),
        ("input_shape", "x=1,3", "E10002.*a name, a colon"),
        ("input_shape", "x:1x3", 'E10002.*"x" has "1x3"'),
        ("input_shape", "x:1 3", 'E10002.*"x" has "1 3"'),
        ("input_shape", "x:1\uff0c3", "E10002.*commas part sizes"),
        ("input_shape", "x:1,,3", 'E10002.*"x" has ""'),
        ("input_shape", "x:1.5", "E10002"),
        ("input_shape", "x:1_0", "E10002"),
        ("input_shape", "x:-3", "E10002.*outside"),
        ("input_shape", "x:" + "9" * 5000, "E10002"),
        ("input_shape", "x:8~1", "E10002.*must rise"),
        ("input_shape", "x:-1~4", "E10002.*must rise"),
        ("input_shape", "x:-2,3", "E10002.*alone"),
        ("input_shape", "x:1;x:2", "E10002.*twice"),
        ("input_format", "NHCW", "E10001.*is it"),
        ("dynamic_batch_size", "1;2", "E10001.*1,2,4"),
        ("dynamic_batch_size", "4", "E10035"),
        ("dynamic_batch_size", ",".join(map(str, range(1, 258))), "E10036"),
        ("dynamic_dims", "1,2;3", "E10037"),
        ("dynamic_image_size", "1,2,3;4,5,6", "E10037"),
        ("dynamic_batch_size", "0,1", "E10038"),
        ("dynamic_dims", "1,2;1,2", "E10039"),
        ("out_nodes", "a:0;a:0", "E10001.*twice"),
        ("output_type", "FLOAT", "E10001.*FP32"),
        ("output_type", "FP16;a:0:FP32", "E10001.*one type"),
        ("precision_mode", "force_fp61", 'E10001.*is it "force_fp16"'),
        ("keep_dtype", "no such file", "E10001.*cannot read"),
        ("external_weight", "3", "E10001"),
        ("target", "Ascend910B1", "E10001.*avx2"),
        ("input_shpae", "x:1", 'E10001.*is it "input_shape"'),
        ("ge.socversion", "Ascend910B1", 'is it "ge.socVersion"'),
    ],
    ids=lambda text: text[:20],
)
def test_bad_values(key, text, message):
    with pytest.raises(InputError, match=message) as caught:
        Settings.parse({key: text})
    assert key in str(caught.value)


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"dynamic_batch_size": "1,2", "dynamic_dims": "1;2"}, "E10009"),
        ({"dynamic_image_size": "1,1;2,2", "input_shape_range": "x:[1~2]"}, "E10009"),
        ({"precision_mode": "force_fp32", "precision_mode_v2": "origin"}, "E10047"),
        ({"input_shape": "x:1", "ge.inputShape": "x:2"}, "E10047"),
    ],
)
def test_conflicts(options, code):
    with pytest.raises(InputError, match=f"^{code}"):
        Settings.parse(options)


@pytest.mark.parametrize("name", sorted(names_of(Treatment.REFUSED)))
def test_what_would_change_results_is_refused_unless_it_is_off(name):
    with pytest.raises(UnsupportedError, match=name):
        Settings.parse({name: "1"}, "warn")
    assert Settings.parse({name: "false"}).options == Settings().options


def test_hifloat8_may_be_allowed_but_not_forced():
    assert not Settings.parse({"precision_mode_v2": "mixed_hif8"}).forces_float16
    with pytest.raises(UnsupportedError, match="cube_hif8"):
        Settings.parse({"precision_mode_v2": "cube_hif8"})


def test_ascend_options_get_one_notice():
    options = {"ge.socVersion": "Ascend910B1", "aicore_num": "8", "ge.exec.deviceId": "0"}
    with pytest.warns(OptionWarning, match=r"ge.socVersion=Ascend910B1, aicore_num=8$") as seen:
        assert Settings.parse(options).options == Settings().options
    assert len(seen) == 1
    with warnings.catch_warnings(action="error"):
        Settings.parse({"soc_version": "Ascend310", "ge.graphRunMode": "1", "deterministic": "1"})


def test_an_unknown_key_may_only_warn():
    with pytest.warns(OptionWarning, match='is it "ge.oo.level"'):
        assert Settings.parse({"ge.oo.levle": "O1"}, "warn").options.fusion


def test_later_settings_override_and_displace_earlier_ones():
    base = Settings.parse({"ge.oo.level": "O1", "log": "info", "precision_mode": "force_fp16"})
    merged = Settings.parse({"oo_level": "O3", "precision_mode_v2": "origin"}).over(base)
    assert (merged.oo_level, merged.log, merged.forces_float16) == ("O3", "info", False)
    assert Settings().over(base) == base


def test_a_list_of_nodes_as_editors_save_it(tmp_path):
    (path := tmp_path / "keep.cfg").write_bytes(b"\xef\xbb\xbfa \r\n\r\nOpType::Add\r\n")
    assert Settings.parse({"keep_dtype": str(path)}).keep_dtype == ("a", "OpType::Add")
    path.write_text("a", "utf-16")
    with pytest.raises(InputError, match="UTF-8"):
        Settings.parse({"keep_dtype": str(path)})
