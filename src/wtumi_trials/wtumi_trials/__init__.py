"""Simulated tasks, the scripted demonstrators, and the batch trials that collect data and evaluate policies."""
