"""Calibration of the real tactile sensors and of the trackers of human mode."""
