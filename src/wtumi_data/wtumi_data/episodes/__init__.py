"""Segmentation of bags into episodes, and their resampling, validation and annotation."""
