"""The clutch and the tracking monitor, with a scripted operator."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from support.person import make_sample, make_transform, to_pose, to_transform
from wtumi_core.signals import ControlStatus, State
from wtumi_xr.pico.sample import LEFT
from wtumi_xr.pico.tracking import TrackingMonitor
from wtumi_xr.teleop.clutch import Clutch

SAMPLE_PERIOD_S = 1 / 90
HELD_POSES = to_pose(make_transform([(0.3, 0.1, 0.1), (0.3, -0.1, 0.1)], [(1.2, 0.3, -0.5), (-1.2, 0.3, 0.5)]))


class ScriptedOperator:
    """Stands rotated by 2 rad from the headset's origin, and looks down."""

    def __init__(self, settings):
        self.clutch = Clutch()
        self._tracking_monitor = TrackingMonitor(settings)
        self._rng = np.random.default_rng(0)
        self._now = 0.0
        self._body = make_transform((1, 2, 0), (0, 0, 2))
        self._poses_in_body = to_pose(
            make_transform(
                xyz=[(0.4, 0.2, -0.4), (0.4, -0.2, -0.4), (0, 0, 0), (0, 0, 0)],
                rpy=[(0.3, 0.2, 1), (0, 0, 0), (0, 1.5, 0), (0, 0, 0)],
            )
        )
        self.clutch.update_status(ControlStatus(State.ACTIVE, target=HELD_POSES.tolist()))
        self.move_left_hand(grip=0)

    def move_left_hand(
        self, translation=(0, 0, 0), rotation=(0, 0, 0), grip=1.0, sample_count=45, corrupt=lambda poses: poses
    ):
        """Move smoothly, and return the first error that disengaged the clutch, or an empty string."""
        start_pose = self._poses_in_body[LEFT].copy()
        first_error = ""
        for fraction in (1 - np.cos(np.linspace(0, np.pi, sample_count))) / 2:
            self._now += SAMPLE_PERIOD_S
            position = start_pose[:3] + fraction * np.array(translation)
            orientation = Rotation.from_rotvec(fraction * np.array(rotation)) * Rotation.from_quat(start_pose[3:])
            self._poses_in_body[LEFT] = np.r_[position, orientation.as_quat()]
            poses = to_pose(self._body * to_transform(self._poses_in_body)) + 1e-7 * self._rng.standard_normal((4, 7))
            sample = make_sample(self._now, corrupt(poses), left_grip=grip)
            error = self.clutch.update_command(sample, self._tracking_monitor.detect_errors(sample))
            first_error = first_error or error
        return first_error


class LeftControllerFreezer:
    """Repeats the first pose of the left controller that it is given."""

    def __init__(self):
        self._frozen_pose = None

    def __call__(self, poses):
        if self._frozen_pose is None:
            self._frozen_pose = poses[LEFT]
        return np.array([self._frozen_pose, *poses[1:]])


@pytest.fixture
def operator(parameters):
    return ScriptedOperator(parameters.xr)


def test_palm_follows_hand_only_while_grip_is_pressed(operator):
    operator.move_left_hand((0.2, 0, 0), (0, 0, 1), grip=0)
    operator.move_left_hand(sample_count=2)
    assert operator.clutch.command == pytest.approx(HELD_POSES, abs=1e-5)

    assert not operator.move_left_hand((0.1, 0.02, 0), (0.3, 0, 0))
    moved_poses = operator.clutch.command.copy()
    assert moved_poses[:, :3] - HELD_POSES[:, :3] == pytest.approx(np.array([[0.1, 0.02, 0], [0, 0, 0]]), abs=1e-5)
    rotation = Rotation.from_quat(moved_poses[LEFT, 3:]) * Rotation.from_quat(HELD_POSES[LEFT, 3:]).inv()
    assert rotation.as_rotvec() == pytest.approx([0.3, 0, 0], abs=1e-5)

    operator.move_left_hand((-0.4, 0, 0.1), (1, 0, 0), grip=0)
    operator.move_left_hand()
    assert operator.clutch.command == pytest.approx(moved_poses, abs=1e-5)


def test_fast_hand_motion_is_not_detected_as_jump(operator):
    assert not operator.move_left_hand((0.5, 0, 0), (0, 0, 1.5), sample_count=22)  # Peaks at 3.4 m/s and 10 rad/s.


@pytest.mark.parametrize(
    ("corrupt", "expected_error"),
    [
        (lambda poses: poses * 0, "left controller has no valid pose"),
        (lambda poses: poses * [[1], [1], [np.nan], [1]], "headset has no valid pose"),
        (LeftControllerFreezer(), "left controller is frozen"),
        (lambda poses: poses + np.array([0.06, 0, 0, 0, 0, 0, 0]), "left controller jumped"),
        pytest.param(
            lambda poses: to_pose(make_transform(rpy=(0, 0, 0.1)) * to_transform(poses)), "jumped", id="recentered"
        ),
    ],
)
def test_tracking_error_disengages_until_grip_is_pressed_again(operator, corrupt, expected_error):
    operator.move_left_hand()
    assert expected_error in operator.move_left_hand(corrupt=corrupt)
    operator.move_left_hand((0.1, 0, 0))
    assert operator.clutch.command == pytest.approx(HELD_POSES, abs=1e-5)
    operator.move_left_hand(grip=0)
    operator.move_left_hand((0, 0, 0.05))
    assert operator.clutch.command[LEFT, :3] - HELD_POSES[LEFT, :3] == pytest.approx([0, 0, 0.05], abs=1e-5)
