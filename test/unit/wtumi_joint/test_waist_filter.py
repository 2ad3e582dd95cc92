import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from wtumi_core import names
from wtumi_core.kinematics import build_robot_model
from wtumi_joint.waist_filter import WaistFilter


def test_waist_filter_attenuates_oscillation_and_converges_to_mean_pitch(rig):
    waist_filter = WaistFilter(build_robot_model(rig))
    positions = np.zeros(len(names.JOINTS))
    waist_filter.update(0.0, positions)
    pitches = []
    for time in np.arange(0.04, 10, 0.04):
        positions[names.JOINTS.index("waist_pitch_joint")] = 0.1 + 0.05 * np.sin(2 * np.pi * 2.0 * time)
        waist_filter.update(time, positions)
        rotation = Rotation.from_matrix(waist_filter.get_transform_pelvis_to_torso().rotation)
        pitches.append(-rotation.as_rotvec()[1])
    assert np.ptp(pitches[-50:]) < 0.01
    assert np.mean(pitches[-50:]) == pytest.approx(0.1, abs=0.001)
