"""The offset network, and its features, dataset, losses, training and evaluation."""
