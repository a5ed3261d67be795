"""From a graph to kernels: one file per step, run in order by `pipeline`."""
