"""The force-supervised planner: its model, training, inference and node."""
