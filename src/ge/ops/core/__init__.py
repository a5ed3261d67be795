"""How an operator is defined, and how a graph of them is lowered to the loop IR."""
