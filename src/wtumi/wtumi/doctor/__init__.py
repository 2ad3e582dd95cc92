"""The checks of `wtumi doctor`, which read from each device and command no motion."""
