import numpy as np
import pytest

from wtumi_core.errors import CommandRejectedError
from wtumi_core.signals import ControlStatus, State
from wtumi_force.estimator import PadEstimator
from wtumi_force.pad_group import PadGroup

TIMEOUT_S = 0.3


@pytest.fixture
def pads(rig, parameters):
    return PadGroup({"left_palm": PadEstimator(rig.pads["left_palm"], parameters.force)}, TIMEOUT_S)


def send_frames(pads, start_time, count, level=100):
    for index in range(count):
        pads.update_pad("left_palm", start_time + 0.01 * index, np.full((20, 8), level + index % 2, np.uint16))


def test_check_faults_reports_unusable_pad_only_while_arms_move(pads):
    assert pads.check_faults(0.0) == []
    pads.update_status(ControlStatus(State.OPENING))
    assert pads.check_faults(0.0) == ["left_palm stopped sending frames"]
    send_frames(pads, start_time=0.0, count=1)
    assert pads.check_faults(0.0) == ["left_palm has no baseline"]
    send_frames(pads, start_time=0.01, count=50)
    assert pads.check_faults(0.5) == []
    send_frames(pads, start_time=0.51, count=10, level=4094)
    assert pads.check_faults(0.6) == ["left_palm reads full scale"]
    assert pads.check_faults(0.61 + TIMEOUT_S) == ["left_palm stopped sending frames"]
    assert pads.timed_out_pads == ["left_palm"]


def test_tare_pads_rejects_load_and_grip(pads):
    send_frames(pads, start_time=0.0, count=50)
    send_frames(pads, start_time=0.5, count=1, level=900)
    with pytest.raises(CommandRejectedError, match="cannot tare left_palm"):
        pads.tare_pads()
    pads.update_status(ControlStatus(State.HOLDING, gripping=True))
    with pytest.raises(CommandRejectedError, match="release first"):
        pads.tare_pads()
