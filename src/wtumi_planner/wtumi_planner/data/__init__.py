"""Demonstrations as training data: features, batches, augmentation and export."""
