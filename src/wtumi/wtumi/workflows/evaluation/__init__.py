"""Evaluation of a policy, of a replayed bag, of recorded trials and of the force head."""
