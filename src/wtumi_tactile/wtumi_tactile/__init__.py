"""Serial drivers for SensX and FlexiTac tactile sensors."""
