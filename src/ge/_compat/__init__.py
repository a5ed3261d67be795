"""Compatibility with GE: its build options, and stand-ins for its device memory and streams."""
