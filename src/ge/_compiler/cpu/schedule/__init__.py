"""From a kernel to its loops: nests, vector axes, tiles and scratch memory. It makes no code."""
