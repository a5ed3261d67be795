"""The .om format, which docs/reference/files.md describes."""
