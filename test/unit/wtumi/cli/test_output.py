"""Formatting of text for the terminal."""

from wtumi.cli.output import format_table, print_message


def test_format_table_aligns_columns_and_formats_values():
    table = format_table(["name", "value"], [["drift_mm", 1.234], ["sag", None]])
    assert table.splitlines() == ["name      value", "drift_mm  1.23", "sag       -"]


def test_untrusted_text_cannot_inject_escape_sequences(capsys):
    assert format_table(["task"], [["\x1b[2Jball\n"]]) == "task\n?[2Jball?"
    print_message("skipped \x1b[2Jbag")
    assert capsys.readouterr().err == "skipped ?[2Jbag\n"
