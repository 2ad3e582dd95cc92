"""The simulated experiments that produce the tables of docs/results.md."""
