"""The steps that decide which stages need memory, and which share a kernel."""
