"""Another name for the module beside it."""

from ge.onnxruntime.capi.onnxruntime_pybind11_state import *  # noqa: F403
