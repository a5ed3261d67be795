"""Running .om files on arrays."""
