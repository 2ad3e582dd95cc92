"""Reading legs files."""

import dataclasses
from pathlib import Path

import pytest

from support.locomotion import FALCON_CONFIG
from wtumi_core.defaults import LEGS_FILE
from wtumi_core.errors import WtumiError
from wtumi_g1.locomotion.config import LocomotionPolicyConfig

RELEASED_DATA = Path(__file__).parents[3] / "data" / "released"


def test_released_legs_file_loads_and_allows_no_real_robot():
    config = LocomotionPolicyConfig.load(RELEASED_DATA / "2a1b61b" / "legs.yaml")  # it has no mode_machines
    assert config == dataclasses.replace(FALCON_CONFIG, mode_machines=())


@pytest.mark.parametrize(
    ("old_text", "new_text", "expected_message"),
    [
        ("history: 5", "", "history"),
        ("  gyro:", "  giro:", "did you mean 'gyro'"),
        ("sha256: 8a", "sha256: ", "64 hexadecimal digits"),
    ],
)
def test_load_names_file_and_invalid_key(tmp_path, old_text, new_text, expected_message):
    path = tmp_path / "legs.yaml"
    path.write_text(LEGS_FILE.read_text().replace(old_text, new_text))
    with pytest.raises(WtumiError, match=f"legs.yaml: .*{expected_message}"):
        LocomotionPolicyConfig.load(path)
