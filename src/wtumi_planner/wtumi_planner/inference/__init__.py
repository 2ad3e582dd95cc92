"""Planning with a trained policy, locally or on a model server."""
