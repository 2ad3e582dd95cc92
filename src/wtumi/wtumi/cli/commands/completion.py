"""`wtumi completion`."""

from argparse import Namespace

from argcomplete.shell_integration import shellcode

from wtumi.cli.options import Subparsers, add_command
from wtumi.cli.output import CommandResult


def add_parser(commands: Subparsers) -> None:
    """Add the command to `commands`."""
    parser = add_command(commands, "completion", run, "print the tab completion script for a shell")
    parser.add_argument("shell", choices=("bash", "zsh", "fish"))


def run(options: Namespace) -> CommandResult:
    """Generate the completion script for the shell in `options`."""
    script = shellcode(["wtumi"], shell=options.shell)
    return CommandResult({"script": script}, script)
