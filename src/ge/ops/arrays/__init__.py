"""Operators that make, rearrange, index and sort tensors."""
