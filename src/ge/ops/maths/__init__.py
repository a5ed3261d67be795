"""Arithmetic, comparisons, reductions, products and random numbers."""
