"""The training of a policy: losses, optimizers, the training loop and its saved state."""
