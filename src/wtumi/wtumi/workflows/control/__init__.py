"""Calls to the control services of a running node graph."""
