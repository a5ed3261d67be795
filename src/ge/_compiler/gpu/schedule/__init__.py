"""From a kernel to tiles and loops. It makes no code."""
