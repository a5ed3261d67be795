"""Differential testing on seeded random graphs. docs/reliability.md tells how it works."""
