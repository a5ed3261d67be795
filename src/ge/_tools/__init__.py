"""The commands: `ge`, `atc` and `gen_esb`."""
