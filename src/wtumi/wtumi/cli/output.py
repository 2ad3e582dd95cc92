"""The result of a command, and the formatting of text for the terminal."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from wtumi.terminal import replace_unprintable


class CommandResult(NamedTuple):
    """What a command prints on standard output.

    Attributes:
        value: The output with `--json`.
        text: The output without `--json`.
        ok: Whether the exit status is 0.
    """

    value: Any
    text: str
    ok: bool = True


def print_message(message: str) -> None:
    """Print a warning or a status `message` on standard error, which leaves standard output to the result."""
    for line in message.split("\n"):
        print(replace_unprintable(line), file=sys.stderr, flush=True)


def print_warnings(warnings: Iterable[str]) -> None:
    """Print `warnings` on standard error, one per line."""
    for warning in warnings:
        print_message(warning)


def format_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Format `header` and `rows` as left-aligned columns, with two decimals for a float and `-` for None."""
    cells = [[_format_cell(value) for value in row] for row in (header, *rows)]
    column_widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, column_widths)).rstrip() for row in cells)


def _format_cell(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:.2f}"
    return replace_unprintable(str(value))
