"""The classes that ONNX Runtime writes in Python."""

from ge.onnxruntime import *  # noqa: F403
from ge.onnxruntime._session import InferenceSession
from ge.onnxruntime._values import get_ort_device_type as get_ort_device_type

Session = InferenceSession
