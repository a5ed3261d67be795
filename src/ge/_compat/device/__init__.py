"""What stands in for a card: memory by address, and streams. It is quick to import."""
