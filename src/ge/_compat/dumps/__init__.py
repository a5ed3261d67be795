"""Dumps of each node's tensors as .npy files. Only `request` is quick to import."""
