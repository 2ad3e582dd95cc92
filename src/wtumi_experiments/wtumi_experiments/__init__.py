"""Benchmarks of the stack, and the simulated experiments that reproduce the tables of the paper."""
