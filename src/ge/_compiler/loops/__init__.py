"""The loop IR: a tensor is a shape and a formula of its indices."""
