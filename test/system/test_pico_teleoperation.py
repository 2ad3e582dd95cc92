"""Teleoperation of the simulated robot, through the XRoboToolkit SDK and a mock headset."""

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped

from support.live_graphs import WTUMI_COMMAND, ProbeNode, create_unique_namespace, run_in_background
from support.mock_hardware import MockPico, needs_pico
from wtumi_core import names
from wtumi_core.ros import conversions
from wtumi_xr.pico.sample import LEFT

pytestmark = [pytest.mark.live, needs_pico]


def test_raising_controller_raises_simulated_palm(tmp_path):
    namespace = create_unique_namespace()
    with MockPico() as pico, ProbeNode(namespace) as probe:
        arguments = ["operator:=pico", f"namespace:={namespace}", f"config:={pico.write_config(tmp_path)}"]
        with run_in_background(*WTUMI_COMMAND, "run", "teleop", *arguments):
            palm_messages = probe.collect_messages(PoseStamped, names.MEASURED_POSE_TOPIC.format("left"))
            head_messages = probe.collect_messages(PoseStamped, names.XR_HEAD_TOPIC)
            probe.wait_until(lambda: head_messages and probe.status["state"] == "holding")
            pico.buttons = {"A"}
            pico.axes = {"left_grip": 1.0}
            probe.wait_for_state("active")
            start_position = np.array(probe.status["target"])[LEFT, :3]
            final_controller_height = pico.poses[LEFT, 2] + 0.08

            def raise_controller():
                pico.poses[LEFT, 2] = min(pico.poses[LEFT, 2] + 0.001, final_controller_height)

            def get_palm_position():
                return conversions.from_pose(palm_messages[-1].pose)[:3]

            probe.node.create_timer(0.02, raise_controller)
            probe.wait_until(lambda: get_palm_position()[2] > start_position[2] + 0.06, timeout=30)
            assert get_palm_position()[:2] == pytest.approx(start_position[:2], abs=0.01)
