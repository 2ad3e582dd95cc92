import functools

import numpy as np
import pytest
from sensor_msgs.msg import Image
from std_msgs.msg import String

from support.live_graphs import ProbeNode, create_unique_namespace
from wtumi_core import names
from wtumi_core.ros import conversions
from wtumi_core.ros.node import QOS_EVENTS, QOS_RELIABLE
from wtumi_core.signals import ControlStatus, FaultReport, State
from wtumi_force.node import ForceNode
from wtumi_sim.tactile_model import SimulatedPad

pytestmark = pytest.mark.live


def test_force_node_reports_faulty_pad_while_arms_move(rig):
    sensors = {name: SimulatedPad(pad, np.random.default_rng(0)) for name, pad in rig.pads.items()}
    frame_sources = {name: functools.partial(sensor.read, []) for name, sensor in sensors.items()}
    namespace = create_unique_namespace()
    with ProbeNode(namespace) as probe:
        node = ForceNode(context=probe.context, namespace=namespace)
        probe.executor.add_node(node)
        publishers = {
            name: probe.node.create_publisher(Image, names.RAW_TOPIC.format(name), QOS_RELIABLE) for name in sensors
        }
        baselines = [probe.collect_messages(Image, names.BASELINE_TOPIC.format(name)) for name in sensors]
        faults = probe.collect_messages(String, names.FAULT_TOPIC)

        def publish_frames():
            for name, publisher in publishers.items():
                publisher.publish(conversions.to_image(conversions.to_stamp(node.now()), name, frame_sources[name]()))

        probe.node.create_timer(0.02, publish_frames)
        probe.wait_until(lambda: all(baselines), 20)
        status_publisher = probe.node.create_publisher(String, names.CONTROL_STATE_TOPIC, QOS_EVENTS)
        status_publisher.publish(conversions.to_json(vars(ControlStatus(State.GRASPING, stamp=node.now()))))
        frame_sources["left_palm"] = lambda: np.zeros((20, 8), np.uint16)
        probe.wait_until(lambda: faults, 10)
        assert FaultReport.parse(faults[0].data) == FaultReport("left_palm streams zeros", allows_release=True)
        assert node.get_diagnostics().message.startswith("left_palm streams zeros")
        node.destroy_node()
