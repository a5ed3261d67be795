"""`atc`, GE's command for building offline models."""
