"""Tracks the palms of a human demonstrator relative to the chest plate, and calibrates that tracking."""
