"""Batches of trials, their metrics and their videos."""
