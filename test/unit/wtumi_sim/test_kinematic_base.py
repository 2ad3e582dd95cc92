import cmath

import numpy as np
import pytest

from wtumi_sim.human_simulator import HumanSimulator


def test_constant_velocity_and_yaw_rate_trace_circle(rig):
    base = HumanSimulator(rig, 0).base
    base.target_velocity = np.array([0.3, 0.0, 0.5])
    for _ in range(5000):
        base.step(0.001)
    # Speed and yaw rate have the same lag of 0.3 s, so the radius is their ratio throughout.
    expected_heading = cmath.exp(0.5j * (5 - 0.3))
    assert base.heading == pytest.approx(expected_heading, abs=0.005)
    assert base.position == pytest.approx(0.6j * (1 - expected_heading), abs=0.005)
