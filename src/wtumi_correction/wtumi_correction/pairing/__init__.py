"""Alignment of human episodes with teleoperated ones."""
