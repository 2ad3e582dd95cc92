import dataclasses
import math
import re

import numpy as np
import pytest

from wtumi_core.errors import WtumiError
from wtumi_core.settings import Settings, setting


@dataclasses.dataclass(frozen=True)
class ExampleSettings(Settings):
    gain: float = setting("A bounded number", 0, 1)
    offset: float = setting("An unbounded number")
    count: int = setting("An integer", 1)
    enabled: bool = setting("A flag")
    name: str = setting("A string")
    size: tuple[int, ...] = setting("A list", 0, 9, length=2)


VALID = ExampleSettings(gain=0.5, offset=0.0, count=1, enabled=True, name="a", size=(1, 2))


@pytest.mark.parametrize(
    ("field", "value", "expected"),
    [
        ("gain", "1e-3", 0.001),
        ("gain", 1, 1.0),
        ("gain", np.float32(0.5), 0.5),
        ("count", "010", 10),
        ("count", 2.0, 2),
        ("count", np.int64(3), 3),
        ("name", 12, "12"),
        ("size", [3, "4"], (3, 4)),
    ],
)
def test_settings_convert_value_to_field_type(field, value, expected):
    actual = getattr(dataclasses.replace(VALID, **{field: value}), field)
    assert actual == expected
    assert type(actual) is type(expected)


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("gain", 2, "gain is 2; it must be a number from 0 to 1"),
        ("gain", True, "gain is True; it must be a number from 0 to 1"),
        ("gain", "0,5", "gain is '0,5'; it must be a number from 0 to 1"),
        ("offset", math.inf, "offset is inf; it must be a number"),
        ("offset", None, "offset is None; it must be a number"),
        ("count", 2.5, "count is 2.5; it must be an integer of at least 1"),
        ("enabled", "yes", "enabled is 'yes'; it must be true or false"),
        ("enabled", 1, "enabled is 1; it must be true or false"),
        ("name", 1.5, "name is 1.5; it must be text"),
        ("size", [1], "size must be a list of 2 values"),
        ("size", [1, 2, 3], "size must be a list of 2 values"),
        ("size", {1, 2}, "size must be a list of 2 values"),
        ("size", [1, 10], "size[1] is 10; it must be an integer from 0 to 9"),
    ],
)
def test_settings_reject_invalid_value(field, value, message):
    with pytest.raises(WtumiError, match=f"^{re.escape(message)}$"):
        dataclasses.replace(VALID, **{field: value})


def test_parse_names_source_and_suggests_key():
    assert ExampleSettings.parse(VALID.as_dict(), "a.yaml") == VALID
    with pytest.raises(WtumiError, match=r"^a\.yaml: unknown key 'gian'; did you mean 'gain'"):
        ExampleSettings.parse(VALID.as_dict() | {"gian": 1}, "a.yaml")
    with pytest.raises(WtumiError, match=r"^a\.yaml: missing offset, count, enabled, name, size$"):
        ExampleSettings.parse({"gain": 1}, "a.yaml")
