"""Controllers that command a real G1, either through `rt/arm_sdk` or with whole-body control."""
