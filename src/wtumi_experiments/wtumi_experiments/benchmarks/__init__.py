"""Benchmarks that compare components of the stack with their baselines."""
