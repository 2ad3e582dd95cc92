import numpy as np
import pytest

from wtumi_core.device_config import ZeroCalibration
from wtumi_core.errors import CommandRejectedError, WtumiError
from wtumi_force.calibration import Calibration
from wtumi_force.estimator import PadEstimator

CALIBRATION = Calibration(format=1, threshold=10.0, c1=5000.0, c2=0.1, c3=0.0, alpha=1.0, beta=0.0, max_force=20.0)
BASELINE_FRAME_COUNT = 30


@pytest.fixture
def estimator(rig, parameters):
    return PadEstimator(rig.pads["left_palm"], parameters.force, CALIBRATION)


def make_frame(level=100, extra_counts=None):
    frame = np.full((20, 8), level, np.uint16)
    for taxel, counts in (extra_counts or {}).items():
        frame[taxel] += counts
    return frame


def send_frames(estimator, frame, count=BASELINE_FRAME_COUNT):
    return [estimator.update(frame) for _ in range(count)]


def test_update_matches_closed_form_force_and_centroid(estimator):
    contacts = send_frames(estimator, make_frame())
    assert contacts[:-1] == [None] * (BASELINE_FRAME_COUNT - 1)
    assert contacts[-1].force == 0
    # The third taxel is exactly at the threshold, and so is inactive.
    contact = estimator.update(make_frame(extra_counts={(19, 0): 1500, (11, 4): 500, (0, 7): 10}))
    assert contact.force == pytest.approx(-np.log(1 - 2000 / 5000) / 0.1)
    assert contact.centroid == pytest.approx(2.5e-3 * (0.75 * np.array([9.5, -3.5]) + 0.25 * np.array([1.5, 0.5])))


def test_frames_during_grip_never_become_baseline(estimator):
    estimator.gripping = True
    assert send_frames(estimator, make_frame(900), count=100) == [None] * 100
    with pytest.raises(CommandRejectedError, match="release first"):
        estimator.tare()
    estimator.gripping = False
    send_frames(estimator, make_frame())
    assert (estimator.baseline == 100).all()


def test_tare_removes_drift(estimator):
    send_frames(estimator, make_frame())
    assert estimator.update(make_frame(115)).force > 1
    estimator.tare()
    assert send_frames(estimator, make_frame(115))[-1].force == 0


def test_grasp_cancels_pending_tare(estimator):
    send_frames(estimator, make_frame(), count=40)
    estimator.tare()
    estimator.gripping = True
    send_frames(estimator, make_frame(900), count=40)
    estimator.gripping = False
    send_frames(estimator, make_frame(400), count=40)
    assert (estimator.baseline == 100).all()


def test_update_rejects_wrong_grid(estimator):
    with pytest.raises(WtumiError, match=r"\(8, 20\).*\(20, 8\)"):
        estimator.update(make_frame().T)


def test_load_at_startup_or_during_tare_never_becomes_baseline(rig, parameters):
    zero = ZeroCalibration(counts=np.full((20, 8), 100.0), threshold=10.0)
    estimator = PadEstimator(rig.pads["left_palm"], parameters.force, CALIBRATION, zero)
    loaded_frame = make_frame(110, extra_counts={(3, 3): 400})
    assert send_frames(estimator, loaded_frame, count=3000) == [None] * 3000
    assert estimator.is_loaded
    send_frames(estimator, make_frame(110))
    estimator.tare()
    assert send_frames(estimator, loaded_frame, count=100)[-1].force > 0.5
    assert (estimator.baseline == 110).all()


def test_slow_drift_is_reported_and_can_be_tared_at_any_size(estimator):
    for index in range(12_000):
        estimator.update(make_frame(100 + index // 60))
        assert not estimator.is_loaded
        if index <= 600:
            assert not estimator.has_drifted
    assert estimator.has_drifted
    estimator.tare()
    assert send_frames(estimator, make_frame(300))[-1].force == 0
    assert not estimator.has_drifted
