"""Operators on images: resizing, sampling and boxes."""
