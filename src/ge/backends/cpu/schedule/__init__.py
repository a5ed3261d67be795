"""From a kernel to its loops: nests, vector axes, tiles and scratch memory. No code is made here."""
