import numpy as np

from wtumi_core.signals import ControlStatus, State
from wtumi_trials.replay.playback import Playback
from wtumi_trials.replay.trajectory import ReplayTrajectory


def test_playback_keeps_recorded_velocity_and_stops_at_end():
    hand_poses = np.tile([0.3, 0, 0, 0, 0, 0, 1.0], (30, 2, 1))
    forces = np.zeros((30, 2))
    velocities = np.tile([0.2, 0, 0], (30, 1))
    playback = Playback(ReplayTrajectory(hand_poses, forces, velocities))
    playback.update_status(ControlStatus(State.ACTIVE, target=hand_poses[0].tolist()))
    assert playback.compute_plan(0.4).velocities[:, 0].tolist() == [0.2] * 9 + [0] * 11
