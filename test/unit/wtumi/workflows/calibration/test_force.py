"""Parsing of the loads that an operator types."""

import pytest

from wtumi.workflows.calibration.force import parse_load
from wtumi_core.errors import WtumiError


@pytest.mark.parametrize(
    ("text", "expected_n"), [("500 g", 4.903), ("0,5 kg", 4.903), ("9.8N", 9.8), ("1500 G", 14.71)]
)
def test_parse_load_converts_to_newtons(text, expected_n):
    assert parse_load(text) == pytest.approx(expected_n, abs=1e-3)


@pytest.mark.parametrize(
    ("text", "message"),
    [("500", "units"), ("1,500 g", "thousands separator"), ("0 N", "over 0"), ("500 kg", "at most 100 N")],
)
def test_parse_load_rejects_ambiguous_or_implausible_load(text, message):
    with pytest.raises(WtumiError, match=message):
        parse_load(text)
