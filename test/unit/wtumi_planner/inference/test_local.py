import numpy as np
import pytest

from wtumi_core import geometry
from wtumi_core.signals import ControlStatus, State
from wtumi_planner.inference.local import LocalPlanner
from wtumi_planner.inference.observation_buffer import Observation


@pytest.mark.parametrize(("latency", "interval_ticks", "prefix_length"), [(0.005, 1, 2), (0.085, 5, 5)])
def test_plan_continues_previous_plan_without_jump(policy, parameters, latency, interval_ticks, prefix_length):
    tick = 999
    planner = LocalPlanner(policy, parameters.planner, lambda: tick * 0.02 + latency)
    # These poses are far from the demonstrations' trajectory.
    hand_poses = geometry.spread_hands(np.reshape(policy.task.grasp_poses, (2, 7)), 0.02)
    counts = [np.zeros(shape, np.float32) for shape in ((20, 8), (20, 8), (17, 11))]
    assert planner.compute_plan() is None

    # A first plan lets the planner measure its latency, and the second status restarts it from the held target.
    planner.add_observation(Observation(tick, hand_poses, counts))
    planner.update_status(ControlStatus(State.ACTIVE, stamp=0, target=hand_poses.tolist()))
    assert planner.compute_plan()
    planner.update_status(ControlStatus(State.ACTIVE, stamp=1, target=hand_poses.tolist()))

    previous_poses = np.array([hand_poses] * 20)
    for tick in range(1000, 1000 + 6 * interval_ticks):
        planner.add_observation(Observation(tick, hand_poses, counts))
        if tick % interval_ticks == 0:
            plan = planner.compute_plan()
            assert plan.stamp == pytest.approx(tick * 0.02)
            expected_prefix = previous_poses[interval_ticks : interval_ticks + prefix_length]
            assert np.allclose(plan.poses[:prefix_length, :, :3], expected_prefix[..., :3], atol=1e-6)
            jump, _ = geometry.compute_max_pose_error(plan.poses[prefix_length - 1], plan.poses[prefix_length])
            assert jump < 0.02 * parameters.joint.max_hand_speed
            previous_poses = plan.poses
