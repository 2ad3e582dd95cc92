from pathlib import Path

import numpy as np
import pytest

from wtumi_core.device_config import DeviceDirectory
from wtumi_force.calibration_io import load_estimators

RELEASED_DATA = Path(__file__).parents[2] / "data/released"


@pytest.mark.parametrize("commit", ["01ef900", "2a1b61b"])
def test_load_estimators_reads_devices_directory_of_released_commit(rig, parameters, commit):
    # Both palms rest at 100 counts, and were calibrated for an activation of 9000 (1 - exp(-0.08 force)).
    estimators = load_estimators(DeviceDirectory(RELEASED_DATA / commit / "devices"), rig, parameters.force)
    assert list(estimators) == ["left_palm", "right_palm", "chest"]
    assert estimators["chest"].calibration is None
    assert estimators["left_palm"].calibration.threshold == 9
    assert estimators["right_palm"].calibration.threshold == 12  # The file has none, so this is the zero's.
    unloaded = np.full((20, 8), 100, np.uint16)
    pressed = unloaded.copy()
    pressed[5, 5] += round(9000 * (1 - np.exp(-0.08 * 5)))
    for palm in ("left_palm", "right_palm"):
        for _ in range(parameters.force.baseline_frames):
            estimators[palm].update(unloaded)
        assert estimators[palm].update(pressed).force == pytest.approx(5, abs=0.01)
