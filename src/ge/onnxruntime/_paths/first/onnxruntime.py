"""What `import onnxruntime` finds in a child process. It leaves another module in its place."""

import importlib
import os
import sys
from importlib.util import find_spec

if find_spec("ge"):
    importlib.import_module("ge.onnxruntime").install()
else:  # a Python of another environment, which has merely inherited PYTHONPATH
    sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    del sys.modules[__name__]
    importlib.import_module(__name__)
