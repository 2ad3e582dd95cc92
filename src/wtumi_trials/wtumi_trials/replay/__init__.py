"""Replay of a recorded episode as the source of plans."""
