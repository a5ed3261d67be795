"""The GPU back end: kernels as Triton source. It imports neither Triton nor PyTorch."""
