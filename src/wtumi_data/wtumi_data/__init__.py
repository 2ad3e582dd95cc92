"""Bag recording and reading, episodes resampled to 50 Hz, and inspection reports."""
