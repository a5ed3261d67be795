"""Running compiled code, and the .om format. It needs no compiler."""
