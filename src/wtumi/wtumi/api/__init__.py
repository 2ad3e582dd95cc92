"""The functions of the Python API that load episodes, policies and environments."""
