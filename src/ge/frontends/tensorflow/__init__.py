"""TensorFlow's models as graphs of GE operators. Only `live` needs TensorFlow itself."""

from ge.frontends.tensorflow import operators
from ge.frontends.tensorflow.files import import_file
from ge.frontends.tensorflow.live import import_object

__all__ = ["import_file", "import_object", "operators"]
