"""The package's names, and the exceptions."""

from ge.onnxruntime import *  # noqa: F403
from ge.onnxruntime._errors import *  # noqa: F403
