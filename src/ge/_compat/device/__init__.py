"""Host stand-ins for an Ascend device's memory and streams. The package is quick to import."""
