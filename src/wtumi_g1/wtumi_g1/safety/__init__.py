"""Checks on the state of a real G1 that block, stop or damp its motion."""
