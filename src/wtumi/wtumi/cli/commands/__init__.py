"""One module per command, whose `run` imports the libraries so that `--help` and tab completion stay fast."""
