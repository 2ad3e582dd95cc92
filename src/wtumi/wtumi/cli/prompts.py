"""Interactive prompts in the terminal."""

import sys

from wtumi.cli.output import print_message
from wtumi_core.errors import WtumiError


class TerminalPrompter:
    """A calibration's `Prompter` that writes to standard error and reads from standard input."""

    def show_message(self, message: str) -> None:
        """Print `message`."""
        print_message(message)

    def read_reply(self, prompt: str) -> str:
        """Print `prompt`, and return the next input line without surrounding whitespace."""
        print_message(prompt)
        line = sys.stdin.readline()
        if not line:
            raise WtumiError("standard input ended before the calibration finished; no further file was written")
        return line.strip()
