"""ONNX models as graphs of GE operators."""

from onnx import ModelProto

from ge.frontends.onnx import operators
from ge.frontends.onnx.files import import_file
from ge.frontends.onnx.importer import import_model

__all__ = ["ModelProto", "import_file", "import_model", "operators"]
