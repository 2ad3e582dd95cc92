"""Reads the PICO through the XRoboToolkit SDK, and detects tracking errors."""
