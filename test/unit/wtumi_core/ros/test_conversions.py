import numpy as np
import pytest
from rclpy.serialization import deserialize_message, serialize_message

from support.poses import sample_poses
from wtumi_core.errors import WtumiError
from wtumi_core.ros import conversions
from wtumi_core.signals import Contact, JointCommand, Plan

STAMP = conversions.to_stamp(1.5)


def round_trip_message(message):
    return deserialize_message(serialize_message(message), type(message))


def test_wrench_has_torque_of_force_at_centroid():
    message = round_trip_message(conversions.to_wrench(STAMP, "left_palm", Contact(8.0, (0.01, -0.004))))
    torque = message.wrench.torque
    assert np.allclose([torque.x, torque.y, torque.z], np.cross([0.01, -0.004, 0], [0, 0, 8]))
    assert conversions.from_wrench(message).centroid == pytest.approx((0.01, -0.004))


@pytest.mark.parametrize("has_forces", [True, False])
@pytest.mark.parametrize("has_velocities", [True, False])
def test_plan_survives_serialization(has_forces, has_velocities):
    rng = np.random.default_rng(0)
    plan = Plan(
        stamp=1_800_000_000.02,
        poses=sample_poses(rng, 20, 2),
        forces=rng.random((20, 2)) if has_forces else None,
        velocities=rng.random((20, 3)) if has_velocities else None,
    )
    message = round_trip_message(conversions.to_plan(plan))
    actual = conversions.from_plan(message)
    assert actual.stamp == pytest.approx(plan.stamp, abs=1e-6)
    assert np.array_equal(actual.poses, plan.poses)
    assert np.array_equal(actual.forces, plan.forces)
    assert np.array_equal(actual.velocities, plan.velocities)
    assert message.points[-1].time_from_start.nanosec == 400_000_000


def test_joint_command_survives_serialization():
    command = JointCommand(*np.random.default_rng(0).random((4, 14)))
    message = round_trip_message(conversions.to_joint_command(STAMP, command))
    assert np.array_equal(conversions.from_joint_command(message), command)


def test_from_joint_command_rejects_nan():
    message = conversions.to_joint_command(STAMP, JointCommand(*np.full((4, 14), np.nan)))
    with pytest.raises(WtumiError, match="not finite"):
        conversions.from_joint_command(message)


def test_from_image_rejects_truncated_data():
    image = conversions.to_image(STAMP, "chest", np.zeros((17, 11), np.uint16))
    image.height = 18
    with pytest.raises(WtumiError, match="less data"):
        conversions.from_image(image)
