"""ES, GE's eager-style API: calling an operator function adds a node to a graph."""

import sys

from ge.es import all as all
from ge.es import cv as cv
from ge.es import hcom as hcom
from ge.es import math as math
from ge.es import nn as nn
from ge.es import transformer as transformer
from ge.es.graph_builder import GraphBuilder
from ge.es.plugins import get_plugin, list_plugins, load_plugins
from ge.es.tensor_holder import TensorHolder

__all__ = ["GraphBuilder", "TensorHolder", "get_plugin", "list_plugins"]

load_plugins(sys.modules[__name__])
