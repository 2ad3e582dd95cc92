"""Unitree's DDS interface: message layouts, topic names, API identifiers and the client."""
