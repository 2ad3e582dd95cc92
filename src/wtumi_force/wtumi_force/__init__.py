"""Baselines, force calibration, and the node that publishes calibrated forces and contact centroids."""
