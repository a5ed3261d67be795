import pytest

from ge import custom_op, onnx_plugin
from ge.ops import DEFINITIONS


@pytest.fixture(autouse=True)
def forget_extensions():
    known = dict(DEFINITIONS)
    yield
    for name in DEFINITIONS.keys() - known:
        del DEFINITIONS[name]
    custom_op.clear_registered_op_impls()
    onnx_plugin.PLUGINS.clear()
