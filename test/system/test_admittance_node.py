"""The admittance node's base velocity, over DDS."""

import numpy as np
import pytest
from geometry_msgs.msg import PoseArray, TwistStamped, WrenchStamped
from rclpy.parameter import Parameter
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory

from support.live_graphs import ProbeNode, create_unique_namespace
from wtumi_admittance.node import AdmittanceNode
from wtumi_core.ros import conversions
from wtumi_core.ros.node import QOS_EVENTS, QOS_RELIABLE
from wtumi_core.signals import Contact, ControlStatus, Plan, State

pytestmark = pytest.mark.live

HELD_POSES = np.array([[0.3, 0.1, 0.1, 0, 0, 0, 1], [0.3, -0.1, 0.1, 0, 0, 0, 1]])
PLANNED_VELOCITY = (0.2, -0.1, 0.3)


def start_publishing_inputs(probe, get_time):
    """Publish a walking plan and a force on the left palm at 20 Hz."""
    plan_publisher = probe.node.create_publisher(JointTrajectory, "plan", QOS_RELIABLE)
    force_publisher = probe.node.create_publisher(WrenchStamped, "force/left", QOS_RELIABLE)

    def publish_inputs():
        now = get_time()
        plan = Plan(now, np.tile(HELD_POSES, (20, 1, 1)), np.full((20, 2), 10.0), np.tile(PLANNED_VELOCITY, (20, 1)))
        plan_publisher.publish(conversions.to_plan(plan))
        force_publisher.publish(conversions.to_wrench(conversions.to_stamp(now), "", Contact(8.0, (0.0, 0.0))))

    probe.node.create_timer(0.05, publish_inputs)


@pytest.mark.parametrize("walk", [False, True])
def test_node_publishes_velocity_only_with_walk_and_ends_with_single_zero(parameters, walk):
    namespace = create_unique_namespace()
    with ProbeNode(namespace) as probe:
        values = parameters.admittance.as_dict() | {"walk": walk}
        overrides = [Parameter(name, value=value) for name, value in values.items()]
        node = AdmittanceNode(context=probe.context, namespace=namespace, parameter_overrides=overrides)
        probe.executor.add_node(node)
        velocity_messages = probe.collect_messages(TwistStamped, "cmd_vel")
        hand_commands = probe.collect_messages(PoseArray, "hands/command")
        status_publisher = probe.node.create_publisher(String, "control/state", QOS_EVENTS)
        start_publishing_inputs(probe, node.now)

        def enter_state(state):
            status = ControlStatus(state, stamp=node.now(), target=HELD_POSES.tolist())
            status_publisher.publish(conversions.to_json(vars(status)))
            probe.wait_for_state(state)

        enter_state(State.HOLDING)
        enter_state(State.ACTIVE)
        probe.wait_until(lambda: len(hand_commands) > 30, timeout=10)
        enter_state(State.HOLDING)
        probe.spin_for(0.2)
        assert node.count_publishers("cmd_vel") == (1 if walk else 0)
        node.destroy_node()

    if walk:
        twists = [message.twist for message in velocity_messages]
        velocities = [(twist.linear.x, twist.linear.y, twist.angular.z) for twist in twists]
        assert velocities[-2] == pytest.approx(PLANNED_VELOCITY)
        assert velocities[-1] == (0, 0, 0)
        assert velocity_messages[0].header.frame_id == "pelvis"
        stamps = [conversions.get_stamp(message) for message in velocity_messages]
        assert np.median(np.diff(stamps)) == pytest.approx(0.02, rel=0.5)
