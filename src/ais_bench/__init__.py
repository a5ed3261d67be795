"""Huawei's `ais_bench` on a CPU: `infer.interface.InferSession`, and `python -m ais_bench`."""
