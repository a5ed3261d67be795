"""The definitions against GE's prototypes, and against the page that lists them."""

import json
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

from ge.graph import DataType
from ge.ops import DEFINITIONS

ROOT = Path(__file__).parents[3]
ENTRIES = {x["name"]: x for x in json.loads((ROOT / "tests/data/operators.json").read_text())}
MADE_BY_THE_BUILDER = {"Data", "RefData", "Variable", "NetOutput"}


def as_entry(attribute):
    if attribute.required:
        return [attribute.name, attribute.kind, "required"]
    default = attribute.default
    if attribute.kind == "Type":
        default = DataType(default).name
    return [attribute.name, attribute.kind, "default", json.loads(json.dumps(default))]


@pytest.mark.parametrize("name", sorted(ENTRIES.keys() & DEFINITIONS.keys()))
def test_a_prototype_is_that_of_ge(name):
    prototype, entry = DEFINITIONS[name].prototype, ENTRIES[name]
    for ports in ("inputs", "outputs"):
        assert [[x.name, x.arity.value] for x in getattr(prototype, ports)] == entry[ports]
    kinds = {"required": "static", "dynamic": "dynamic"}
    assert [[x.name, kinds[x.arity.value]] for x in prototype.subgraphs] == entry["subgraphs"]
    assert list(map(as_entry, prototype.attributes)) == entry["attrs"]


def test_what_ge_lacks_is_marked_as_ours():
    ours = {name for name, definition in DEFINITIONS.items() if definition.prototype.ours}
    assert ours == DEFINITIONS.keys() - ENTRIES.keys()


def test_every_operator_of_ge_is_defined():
    assert sorted(ENTRIES.keys() - MADE_BY_THE_BUILDER - DEFINITIONS.keys()) == []


def test_the_page_of_operators_is_fresh(tmp_path):
    fresh = tmp_path / "operators.md"
    subprocess.run([sys.executable, ROOT / "tools/operator_table.py", fresh], check=True)
    pages = [path.read_text() for path in (ROOT / "docs/reference/operators.md", fresh)]
    if f"ONNX {onnx.__version__}\n" not in pages[0]:
        # The last section depends on the version of the onnx package.
        pages = [page.rpartition("\n## ")[0] for page in pages]
    assert pages[0] == pages[1], "run `make generate`"
