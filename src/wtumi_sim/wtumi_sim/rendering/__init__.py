"""Meshes and software rendering for displays, which the simulation itself never imports."""
