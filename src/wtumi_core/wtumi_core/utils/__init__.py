"""Utilities for files, locks, signals and ONNX Runtime."""
