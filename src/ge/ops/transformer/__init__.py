"""Operators of transformers: attention, rotary embeddings and expert routing."""
