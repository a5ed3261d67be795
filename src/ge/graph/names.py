"""The types of node, and the attributes, that have a special meaning."""

INPUT_TYPES = ("Data", "RefData", "AippData", "AnyData")
OUTPUT_TYPE = "NetOutput"
DEFAULT_OF = "_default_of"
"""A Const with this attribute is the default of the optional input that the attribute names."""
LOOSE_SYMBOLS = "_loose_symbols"
"""On a graph: the symbols that are only labels, so that one call may feed different sizes for the
same symbol. ONNX's symbols are like this."""
SIZE_FORMULAS = "_size_formulas"
"""On a graph: an input's size may be a formula of symbols, and not only the name of one."""
EXACT_LITERAL = "_exact_literal"
"""A Const made from a Python literal keeps its float64 or int64 digits in this attribute."""
SOURCE_TENSORS, SOURCE_PORTS = "_source_tensors", "_source_ports"
"""On an output: the tensor names and the `node:port` names that it had before it was imported."""
DESCRIPTION = "_description"
"""On a graph: the JSON of its `Description`, which has its ports' forms and its metadata."""
