"""The interface through which a calibration instructs its operator."""

from typing import Protocol

MAX_ATTEMPTS = 3  # For each measurement that the operator can repeat.


class Prompter(Protocol):
    """Shows instructions, and reads the operator's replies."""

    def show_message(self, message: str) -> None:
        """Show `message` without waiting."""

    def read_reply(self, prompt: str) -> str:
        """Show `prompt`, and return the reply without surrounding whitespace."""
