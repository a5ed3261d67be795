"""GE's options and devices, in terms of ours."""
