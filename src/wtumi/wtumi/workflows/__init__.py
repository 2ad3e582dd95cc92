"""Typed functions that do what the commands do, without parsing or printing."""
