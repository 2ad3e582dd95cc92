"""The validation of pads.yaml."""

import pytest

from wtumi_core.device_config import DeviceDirectory
from wtumi_core.errors import WtumiError

PADS_YAML = """format: 1
pads:
  left_palm: {model: sensx160, port: a, sensor: one}
  right_palm: {model: sensx160, port: b, sensor: two, flip_rows: true}
  chest: {model: sensx187, port: c, sensor: three}
"""


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("flip_rows", "flip_row", "did you mean 'flip_rows'"),
        ("flip_rows", "transpose", r"right_palm: this sensx160 gives \[8, 20\]"),
        ("sensx187", "sensx178", "did you mean 'sensx187'"),
        ("two", "one", "same sensor"),
        ("two", "../two", "letters, digits"),
        ("flip_rows: true", "crop: [1, 0, 20, 8]", "reaches outside"),
        ("format: 1", "format: 2", "reads format 1"),
    ],
)
def test_load_pads_names_cause_of_invalid_file(tmp_path, rig, old, new, message):
    path = tmp_path / "pads.yaml"
    path.write_text(PADS_YAML)
    assert DeviceDirectory(tmp_path).load_pads(rig)["right_palm"].flip_rows
    path.write_text(PADS_YAML.replace(old, new))
    with pytest.raises(WtumiError, match=rf"pads\.yaml.*{message}"):
        DeviceDirectory(tmp_path).load_pads(rig)
