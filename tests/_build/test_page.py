import os
import pickle
import shutil

import numpy as np
import onnx
import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from support import graph_of, onnx_model, random
from typer.testing import CliRunner

import ge
from ge._tools.cli.main import app
from ge.es import GraphBuilder
from ge.es import all as es

pytestmark = pytest.mark.usefixtures("forget_extensions")

HOSTILE = '</script><img src=x onerror="document.title=1"><!-- $data & 名'


@pytest.fixture(scope="module")
def browser():
    programs = [shutil.which(name) for name in ("chromium", "chromedriver")]
    if not all(programs):
        pytest.skip("chromium and chromedriver are not on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = programs[0]
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync disable-dev-shm-usage window-size=1500,900"
    for flag in flags.split() + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(programs[1])) as driver:
        yield driver


@pytest.fixture
def find(browser):
    yield lambda selector: browser.find_elements(By.CSS_SELECTOR, selector)
    assert not browser.get_log("browser")


def show(browser, explanation, folder):
    explanation.save(folder / "page.html")
    browser.get((folder / "page.html").as_uri())


def test_selecting_a_kernel(browser, find, tmp_path):
    def function(x):
        return es.Sort(es.SoftmaxV2(es.Relu(x @ random(64, 96))))[0] * 2

    model = ge.compile(graph_of(function, (["rows", 64], np.float32)))
    show(browser, model.explain([random(200, 64)], seconds=0), tmp_path)
    rows = find("#kernels > div")
    assert [row.text.split()[0] for row in rows] == [kernel.name for kernel in model.kernels]
    rows[0].click()
    assert find("#details h2")[0].text == model.kernels[0].name
    assert len(find("#graph rect.selected")) == len(model.kernels[0].nodes)
    assert "exp(" in find("[data-part=Formulas]")[0].text
    assert "in registers" in find("[data-part=Loops]")[0].text
    assert "tile_" in find("[data-part=Assembly]")[0].text
    assert "a call needs all of it in memory" in find("#details ul")[0].text
    assert "% of the roof" in find("#details")[0].text and find("#roof circle.selected")
    assert find("#arena rect.selected")
    find("#details a")[0].click()
    assert find("#details h2")[0].text == "sort_1" and "while " in find("[data-part=Loops]")[0].text
    find("#kernels")[0].send_keys(Keys.DOWN)
    assert find("#details h2")[0].text == "map_2"
    find("#graph rect[data-kernel='0']")[0].click()
    assert find("#kernels .selected")[0].text == rows[0].text
    find("#search")[0].send_keys("relu")
    assert [row.is_displayed() for row in rows] == [True, False, False]


def test_names_stay_text_also_in_a_notebook(browser, find, tmp_path):
    builder = GraphBuilder(HOSTILE)
    x = builder.create_input(0, name=HOSTILE, shape=[HOSTILE, 4])
    builder.origin = f"node {HOSTILE}", ""
    explanation = ge.compile(builder.build_and_reset([-x])).explain()
    assert pickle.loads(pickle.dumps(explanation)) == explanation and "map_0" in explanation
    cell = tmp_path / "cell.html"
    cell.write_text(f"<meta charset=utf-8>{explanation._repr_html_()}", encoding="utf-8")
    browser.get(cell.as_uri())
    assert len(find("body *")) == 1
    browser.switch_to.frame(0)
    assert find("h1")[0].get_attribute("textContent") == HOSTILE and not find("img")
    assert f"node {HOSTILE}" in find("[data-part=Formulas]")[0].text
    assert "Nothing was timed" in find("#roof-caption")[0].text


def test_two_thousand_nodes(browser, find, tmp_path):
    def function(x):
        for _ in range(400):
            x = x + es.Relu(-abs(x @ weights))
        return x

    weights = random(16, 16)
    show(browser, ge.compile(graph_of(function, random(4, 16))).explain(), tmp_path)
    script = """const boxes = [...document.querySelectorAll("#graph rect")].map(x => x.getBBox());
        return new Set(boxes.map(box => `${box.x} ${box.y}`)).size"""
    assert browser.execute_script(script) == 2002
    find("#kernels > div:last-child")[0].click()
    view, first = find("#viewport")[0].rect, find("#graph rect.selected")[0].rect
    assert view["x"] < first["x"] < view["x"] + view["width"] and first["height"] > 10


def test_the_command_on_control_flow_and_on_a_saved_model(browser, find, tmp_path):
    text = """net (float[5] x) => (float[5] y) { n = Constant<value_int = 300>()
        y = Loop<body = step (int64 i, bool go, float[5] a)
        => (bool more, float[5] b) { more = Identity(go) b = Sin(a) }>(n, "", x) }"""
    onnx.save(onnx_model(text), tmp_path / "net.onnx")
    ge.compile(tmp_path / "net.onnx").save(tmp_path / "net.om")
    for name in ("net.onnx", "net.om"):
        line = ["explain", str(tmp_path / name), "--seconds", "0"]
        assert "loop_" in CliRunner().invoke(app, line).output
        assert CliRunner().invoke(app, [*line, "-o", str(tmp_path / "page.html")]).exit_code == 0
        browser.get((tmp_path / "page.html").as_uri())
        assert "in 300 launches" in find("#details")[0].text
    refused = CliRunner().invoke(app, [*line, "-o", str(tmp_path / "net.om")])
    assert "cannot be written to" in str(refused.exception)


def test_a_model_with_a_variable_and_a_fed_axis(browser, find, tmp_path):
    def function(x, axes):
        total = x.get_owner_builder().create_variable(0, "total").set_shape([2, 3])
        return es.ReduceSum(es.AssignAdd(total, x), axes)

    inputs = [random(2, 3), np.array([1])]
    show(browser, ge.compile(graph_of(function, *inputs)).explain(inputs, seconds=0), tmp_path)
    assert any("sum" in row.text and "µs" in row.text for row in find("#kernels > div"))
