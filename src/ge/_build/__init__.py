"""Builds a `Model` from a request. Every entry point of the package goes through here."""
