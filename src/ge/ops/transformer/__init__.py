"""Attention and its companions."""
