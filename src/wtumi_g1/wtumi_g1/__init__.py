"""The driver of the Unitree G1: command limits, safety monitoring, DDS communication and locomotion."""
