"""Runs Triton kernels. PyTorch gives memory, streams and capture, and computes nothing."""
