"""Control flow, variables, checks and collectives."""
