"""Generates graph-building functions from operator prototypes."""
