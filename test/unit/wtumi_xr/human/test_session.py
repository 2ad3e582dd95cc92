"""A human session's palm poses and episode state, against a scripted person's true poses."""

import dataclasses

import numpy as np
import pytest

from support.person import ScriptedPerson, calibrate_chest, make_sample, make_transform, to_pose, to_transform
from wtumi_core.errors import CommandRejectedError
from wtumi_core.signals import State
from wtumi_xr.human.session import HumanSession
from wtumi_xr.pico.tracking import TrackingMonitor

SAMPLE_RATE_HZ = 90


class Demonstration:
    """Feeds a scripted person's samples to a session."""

    def __init__(self, rig, settings, seed=90_000, reference="plate"):
        self.person = ScriptedPerson(rig, seed)
        calibration = dataclasses.replace(calibrate_chest(rig, seed), reference=reference)
        self.session = HumanSession(rig, calibration, settings)
        self._tracking_monitor = TrackingMonitor(settings)
        self._now = 0.0

    def run_for(self, duration, move, corrupt=lambda poses: poses):
        """Call `move(time)` before each sample, and return the errors of the palm poses in mm and degrees."""
        pose_errors = []
        for _ in range(round(SAMPLE_RATE_HZ * duration)):
            self._now += 1 / SAMPLE_RATE_HZ
            move(self._now)
            sample = make_sample(self._now, corrupt(self.person.get_tracked_poses()))
            palm_poses = self.session.process_sample(self._now, sample, self._tracking_monitor.detect_errors(sample))
            if palm_poses is not None:
                pose_errors.extend(self.person.compute_pose_errors(palm_poses))
        return pose_errors

    def start_episode(self, move):
        self.run_for(0.1, move)
        self.session.handle_request(self._now, "start")

    def end_episode(self):
        self.session.handle_request(self._now, "hold")
        return self.session.status


@pytest.mark.parametrize(
    ("seed", "reference"), [(90_000, "plate"), (90_001, "plate"), (90_002, "tracker"), (90_003, "plate")]
)
def test_palms_are_within_5_mm_and_2_degrees_while_walking(rig, parameters, seed, reference):
    demonstration = Demonstration(rig, parameters.xr, seed, reference)
    demonstration.start_episode(demonstration.person.walk_in_circle)
    pose_errors = demonstration.run_for(2, demonstration.person.walk_in_circle)
    assert len(pose_errors) == 360
    assert (np.sqrt(np.square(pose_errors).mean(axis=0)) < (5, 2)).all()
    assert not demonstration.end_episode().fault


@pytest.mark.parametrize("reference", ["plate", "head"])
@pytest.mark.parametrize("has_mixed_sample", [False, True])
def test_recentering_does_not_corrupt_episode(rig, parameters, reference, has_mixed_sample):
    def recenter(poses):
        return to_pose(make_transform((0.4, 0.2, 0), (0, 0, 1.1)) * to_transform(poses))

    def recenter_only_controllers(poses):
        return np.vstack([recenter(poses)[:2], poses[2:]])

    demonstration = Demonstration(rig, parameters.xr, reference=reference)
    move = demonstration.person.move_hands
    demonstration.start_episode(move)
    pose_errors = demonstration.run_for(0.3, move)
    if has_mixed_sample:
        pose_errors += demonstration.run_for(1 / SAMPLE_RATE_HZ, move, recenter_only_controllers)
    pose_errors += demonstration.run_for(0.3, move, recenter)
    assert len(pose_errors) >= 102
    assert (np.max(pose_errors, axis=0) < (10, 2)).all()
    assert not demonstration.end_episode().fault


@pytest.mark.parametrize(("yaw_deg", "is_fault_expected"), [(3, False), (10, True)])
def test_head_rotation_displaces_palms_and_fails_episode_past_limit(rig, parameters, yaw_deg, is_fault_expected):
    demonstration = Demonstration(rig, parameters.xr, reference="head")
    person = demonstration.person
    initial_head = person.reference
    demonstration.start_episode(lambda _: None)

    def rotate_head(now):
        person.reference = make_transform(rpy=(0, 0, np.radians(yaw_deg) * min((now - 0.1) / 0.3, 1))) * initial_head

    mean_error = np.mean(demonstration.run_for(0.6, rotate_head)[-40:], axis=0)
    lever_arm_mm = np.hypot(300, 170)
    assert mean_error == pytest.approx([np.radians(yaw_deg) * lever_arm_mm, yaw_deg], rel=0.2)
    assert demonstration.end_episode().fault == is_fault_expected


def test_start_is_rejected_before_first_sample(rig, parameters):
    with pytest.raises(CommandRejectedError, match="no data"):
        Demonstration(rig, parameters.xr).session.handle_request(0, "start")


@pytest.mark.parametrize(
    ("corrupt", "expected_reason"),
    [
        (lambda poses: poses * 0, "no valid pose"),
        (lambda poses: poses + np.eye(4, 7) * [[0.1], [0], [0], [0]], "jumped"),
    ],
)
def test_tracking_error_fails_episode(rig, parameters, corrupt, expected_reason):
    demonstration = Demonstration(rig, parameters.xr)
    demonstration.start_episode(demonstration.person.move_hands)
    demonstration.run_for(0.1, demonstration.person.move_hands, corrupt)
    status = demonstration.session.status
    assert status.state == State.HOLDING
    assert status.fault
    assert expected_reason in status.reason
