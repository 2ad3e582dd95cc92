import numpy as np
import pytest

from wtumi_core.device_config import ZeroCalibration
from wtumi_force.estimator import PadEstimator
from wtumi_sim.tactile_model import ContactPoint, SimulatedPad

PERIOD_S = 0.01
CONTACTS = [ContactPoint(0.0, 0.0, 8.0)]


class FrameStream:
    def __init__(self, estimator):
        self.estimator = estimator
        self.now = 0.0

    def send_frames(self, get_frame, duration):
        """Send frames for `duration` seconds, and return the contact of the last one."""
        for _ in range(round(duration / PERIOD_S)):
            self.now += PERIOD_S
            contact = self.estimator.update_checked(self.now, get_frame())
        return contact


@pytest.fixture
def sensor(rig):
    return SimulatedPad(rig.pads["left_palm"], np.random.default_rng(3))


@pytest.fixture
def stream(rig, parameters, sensor):
    return FrameStream(PadEstimator(rig.pads["left_palm"], parameters.force, sensor.calibrate(), sensor.record_zero()))


@pytest.mark.parametrize(
    ("counts", "expected_fault", "timeout"),
    [(0, "streams zeros", 0.06), (4095, "reads full scale", 0.06), (None, "repeats one frame", 0.32)],
)
def test_faulty_stream_gives_no_force_until_it_recovers(stream, sensor, counts, expected_fault, timeout):
    stream.send_frames(lambda: sensor.read([]), 0.5)
    assert stream.send_frames(lambda: sensor.read(CONTACTS), 0.5).force == pytest.approx(8, abs=1)
    frame = sensor.read(CONTACTS) if counts is None else np.full((20, 8), counts, np.uint16)
    assert stream.send_frames(lambda: frame, timeout) is None
    assert stream.estimator.fault == expected_fault
    assert stream.send_frames(lambda: sensor.read(CONTACTS), PERIOD_S).force == pytest.approx(8, abs=1)
    assert stream.estimator.fault is None


def test_single_invalid_frame_is_dropped_without_fault(stream, sensor):
    stream.send_frames(lambda: sensor.read([]), 0.5)
    assert stream.send_frames(lambda: np.full((20, 8), 4095, np.uint16), PERIOD_S) is None
    assert stream.estimator.fault is None


def test_zeros_at_startup_do_not_become_baseline(stream):
    stream.send_frames(lambda: np.zeros((20, 8), np.uint16), 1.0)
    assert stream.estimator.baseline is None
    assert stream.estimator.fault == "streams zeros"


@pytest.mark.parametrize("stuck_taxel_counts", [0, 300])
def test_sensor_resting_at_zero_is_faulty_only_if_frozen_under_load(rig, parameters, stuck_taxel_counts):
    resting = np.zeros((20, 8), np.uint16)
    resting[3, 3] = stuck_taxel_counts
    zero = ZeroCalibration(counts=resting.astype(np.float32), threshold=1.0)
    stream = FrameStream(PadEstimator(rig.pads["left_palm"], parameters.force, zero=zero))
    for _ in range(3):
        stream.send_frames(lambda: resting, 0.7)
        stream.send_frames(lambda: resting + 1, 0.1)
    stream.send_frames(lambda: resting, 0.7)
    assert stream.estimator.fault is None
    assert stream.estimator.baseline is not None
    pressed = resting.copy()
    pressed[8:12, 2:6] = 900
    stream.send_frames(lambda: pressed, 0.4)
    assert stream.estimator.fault == "repeats one frame"
