"""The pre-trained lower-body policy, and the filter for base velocity commands."""
