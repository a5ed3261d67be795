"""From the loop IR to machine code. It knows nothing of graphs."""
