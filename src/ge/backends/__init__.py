"""From kernels to machine code. Each back end schedules and emits the same plan its own way."""
