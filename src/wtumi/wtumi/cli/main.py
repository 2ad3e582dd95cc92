"""The entry point of the `wtumi` command."""

import argparse
import json
import os
import sys

from wtumi.cli.output import CommandResult
from wtumi.cli.parser import build_parser_for_command
from wtumi.extras import MISSING_ROS_MESSAGE, describe_missing_extra
from wtumi_core.errors import ResumableInterrupt, WtumiError, is_ros_module

_FAILURE_EXIT_STATUS = 1
_INTERRUPTED_EXIT_STATUS = 130


def main(argv: list[str] | None = None) -> int:
    """Run a command, and print its result or one line of error.

    Args:
        argv: The arguments after the program's name, by default those of this process.

    Returns:
        The exit status: 0 for success, 1 for a failure, or 130 after Ctrl-C.

    Raises:
        SystemExit: With status 2 for a usage error, and with status 0 after `--help` or `--version`.
    """
    options = _parse_arguments(sys.argv[1:] if argv is None else argv)
    if options.command != "train":
        os.environ.setdefault("OMP_NUM_THREADS", "1")  # The arrays are small, and idle BLAS threads would spin.
    try:
        result = options.run(options)
    except (WtumiError, OSError, ResumableInterrupt) as error:
        _print_error(_describe_error(error))
        return _FAILURE_EXIT_STATUS
    except ModuleNotFoundError as error:
        install_hint = _get_install_hint(error.name or "")
        if install_hint is None:
            raise
        _print_error(install_hint)
        return _FAILURE_EXIT_STATUS
    except KeyboardInterrupt:
        _print_error("interrupted")
        return _INTERRUPTED_EXIT_STATUS
    _print_result(result, as_json=options.json)
    return 0 if result.ok else _FAILURE_EXIT_STATUS


def _parse_arguments(argv: list[str]) -> argparse.Namespace:
    parser = build_parser_for_command(argv[0] if argv else "")
    if "_ARGCOMPLETE" in os.environ:  # The shell sets this variable for tab completion, and passes no arguments.
        import argcomplete

        argcomplete.autocomplete(parser, always_complete_options=False)
    return parser.parse_args(argv)


def _describe_error(error: BaseException) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)


def _get_install_hint(module_name: str) -> str | None:
    if is_ros_module(module_name):
        return MISSING_ROS_MESSAGE
    return describe_missing_extra(module_name)


def _print_error(message: str) -> None:
    print(f"wtumi: {message}", file=sys.stderr)


def _print_result(result: CommandResult, as_json: bool) -> None:
    try:
        print(json.dumps(result.value) if as_json else result.text, flush=True)
    except BrokenPipeError:
        # The reader, such as `head`, has exited. Python flushes stdout once more at exit, which must not fail.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
