"""The command line, which parses arguments, calls `wtumi.workflows` and prints the results."""
