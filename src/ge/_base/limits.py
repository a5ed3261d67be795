"""Resource limits for graphs and files. Input that exceeds one is refused before work begins.

Each is far above what real models need. Without them a few bytes could ask for any time or memory.
"""

LARGEST_RANK = 32
LARGEST_SIZE = 2**48
"""Of an axis, and of a whole tensor. It lets "slice to INT64_MAX" simplify to the axis's size."""

DEEPEST_NESTING = 32
"""Of subgraphs and functions, and of a header's brackets, conditions and includes."""
DEEPEST_LOOPS = 8  # a body is lowered two or three times, so the cost grows fast with depth
DEEPEST_TREE = 2**14  # of decisions
DEEPEST_JSON = 100  # as deep as protobuf lets messages be

MOST_NODES = 2_000_000  # once every call of a function is expanded
MOST_OUTPUTS = 2**16  # of one node
MOST_EXPANDED_BYTES = 2**31
"""Of the constants that a file does not hold in full: sparse, repeated, or copied by each call."""
MOST_TERMS = 2**16  # in the number of elements of a tensor with symbolic sizes, multiplied out
MOST_KERNEL_TERMS = 256  # in one size of an ASCIR kernel, multiplied out

LARGEST_TEXT = 2**24  # bytes of a header, or of a registry's file
MOST_CLAUSES = 1024  # of one REG_OP
MOST_TOKENS = 500_000  # that the macros of a header and its includes expand to
MOST_GEARS = 256
