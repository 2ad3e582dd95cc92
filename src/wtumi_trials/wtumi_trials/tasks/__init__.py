"""The built-in task files, which have the same form as a user's task file."""
