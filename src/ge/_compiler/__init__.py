"""Compiles the loop IR to machine code. This package knows nothing of graphs."""
