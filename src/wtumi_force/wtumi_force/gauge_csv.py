"""Reading of force gauge measurements from a CSV file, in the dialects that spreadsheets write."""

import csv
import math
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wtumi_core.errors import WtumiError
from wtumi_core.signals import Array

COLUMNS = ("force_n", "activation")
_MAX_FILE_BYTES = 20_000_000
_MAX_HEADER_LINE = 100
_DELIMITERS = ",;\t|"
_OTHER_SEPARATOR = {".": ",", ",": "."}
_AMBIGUOUS_NUMBER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")  # This has either three decimals or a thousands separator.


class _Header(NamedTuple):
    line_number: int
    delimiter: str
    column_names: list[str]


def read_gauge_csv(path: Path) -> tuple[Array, Array]:
    """Read the columns `force_n` and `activation` of a CSV file.

    Args:
        path: The file. Its delimiter and decimal separator are detected, and text may precede its header.

    Returns:
        The (n,) forces in N, and the (n,) activations.

    Raises:
        WtumiError: If the file is missing or invalid, or if its decimal separator is ambiguous.
    """
    if not path.is_file() or path.stat().st_size > _MAX_FILE_BYTES:
        raise WtumiError(f"{path} must be a CSV file of up to {_MAX_FILE_BYTES // 10**6} MB")
    lines = path.read_text("utf-8-sig", "replace").splitlines()
    try:
        header = _find_header(lines)
        rows = _read_rows(lines, header)
        separator = _detect_decimal_separator([cell for cells in rows.values() for cell in cells], header.delimiter)
        values = [
            _parse_number(line_number, column, cell, separator)
            for line_number, cells in rows.items()
            for column, cell in zip(COLUMNS, cells, strict=True)
        ]
    except (WtumiError, csv.Error) as error:
        raise WtumiError(f"{path}: {error}") from None
    forces, activations = np.array(values).reshape(-1, 2).T
    return forces, activations


def _find_header(lines: list[str]) -> _Header:
    for line_number, line in enumerate(lines[:_MAX_HEADER_LINE], start=1):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            column_names = _normalize_column_names(cells)
            if not set(COLUMNS) <= set(column_names):
                continue
            for name in COLUMNS:
                if column_names.count(name) > 1:
                    raise WtumiError(f"line {line_number} has two columns {name}")
            return _Header(line_number, delimiter, column_names)
    raise WtumiError(f"no line names the columns {' and '.join(COLUMNS)}; save it as CSV in UTF-8, with that header")


def _read_rows(lines: list[str], header: _Header) -> dict[int, list[str]]:
    """Return the cells of `COLUMNS` by line number, without blank rows, repeated headers and comments."""
    column_indices = [header.column_names.index(name) for name in COLUMNS]
    reader = csv.reader(lines[header.line_number :], delimiter=header.delimiter, skipinitialspace=True)
    rows = {}
    for row in reader:
        line_number = header.line_number + reader.line_num
        if any(cell.strip() for cell in row[len(header.column_names) :]):
            raise WtumiError(f"line {line_number} has more cells than the header")
        cells = [row[index].strip() if index < len(row) else "" for index in column_indices]
        if any(cells) and _normalize_column_names(cells) != list(COLUMNS) and not row[0].startswith("# "):
            rows[line_number] = cells
    return rows


def _normalize_column_names(cells: list[str]) -> list[str]:
    """Convert headings such as "Force (N)" to names such as "force_n"."""
    return [re.sub(r"[\W_]+", "_", cell.lower()).strip("_") for cell in cells]


def _detect_decimal_separator(cells: list[str], delimiter: str) -> str:
    """Return "." or ",", as shown by the first unambiguous number in `cells`."""
    numbers = [cell for cell in cells if "." in cell or "," in cell]
    for number in numbers:
        if not _AMBIGUOUS_NUMBER.fullmatch(number):
            last_separator = number[max(number.rfind("."), number.rfind(","))]
            return last_separator if number.count(last_separator) == 1 else _OTHER_SEPARATOR[last_separator]
    if numbers and (delimiter != "," or any("," in number for number in numbers)):
        raise WtumiError(
            f"{numbers[0]} may have three decimals or be over a thousand; save it with two or four decimals"
        )
    return "."


def _parse_number(line_number: int, column: str, cell: str, decimal_separator: str) -> float:
    text = re.sub(r"\s*N$", "", cell) if column == "force_n" else cell
    group_separator = re.escape(_OTHER_SEPARATOR[decimal_separator])
    if re.fullmatch(rf"[1-9]\d{{0,2}}([{group_separator}'\s]\d{{3}})+({re.escape(decimal_separator)}\d*)?", text):
        text = re.sub(rf"[{group_separator}'\s]", "", text)
    try:
        number = math.nan if re.search(f"[{group_separator}_]", text) else float(text.replace(decimal_separator, "."))
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise WtumiError(f"line {line_number}: {column} is {cell[:40]!r}; it must be a number of 0 or more")
    return number
