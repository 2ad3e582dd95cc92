"""The demo: one simulated trial through the live node graph, and a figure of it."""
