"""The commands: `ge`, `atc` and `gen_esb`, and the files that they write for C programs."""
