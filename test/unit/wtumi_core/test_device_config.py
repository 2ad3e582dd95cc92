import json
import math

import numpy as np
import pytest

from wtumi_core.device_config import DeviceDirectory, SensorConfig, ZeroCalibration
from wtumi_core.errors import WtumiError

CONFIG = SensorConfig.from_model_defaults(model="sensx160", port="unused", sensor="palm", flip_rows=True)
COUNTS = np.arange(160.0).reshape(20, 8)


def test_load_zero_orients_saved_counts(tmp_path):
    devices = DeviceDirectory(tmp_path)
    devices.save_zero("palm", ZeroCalibration(COUNTS, threshold=7.0))
    zero = devices.load_zero(CONFIG)
    assert np.array_equal(zero.counts, COUNTS[::-1])
    assert zero.threshold == 7


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"threshold": math.nan}, "threshold is nan"),
        ({"counts": [[0, None]]}, r"counts\[0\]\[1\] is None"),
        ({"counts": [[0], [0, 0]]}, "cannot be used"),
        ({"counts": COUNTS.T.tolist()}, r"a sensor of \[20, 8\] taxels"),
    ],
)
def test_load_zero_rejects_invalid_file(tmp_path, changes, message):
    devices = DeviceDirectory(tmp_path)
    path = devices.get_zero_path("palm")
    path.parent.mkdir()
    path.write_text(json.dumps({"format": 1, "threshold": 7, "counts": COUNTS.tolist()} | changes))
    with pytest.raises(WtumiError, match=f"{message}.*--zero --replace"):
        devices.load_zero(CONFIG)
