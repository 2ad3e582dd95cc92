"""The TF frames that a graph publishes, and hand commands in frames other than `torso_link`."""

import numpy as np
import pytest
from geometry_msgs.msg import PoseArray, PoseStamped, Quaternion, Transform, TransformStamped, Vector3
from scipy.spatial.transform import Rotation
from std_msgs.msg import Header

from support.live_graphs import create_unique_namespace, format_assignments, run_in_background
from support.mock_hardware import MockPico, needs_pico
from support.pad_bench import PadBench
from support.person import ScriptedPerson, calibrate_chest, to_pose
from support.tf_probe import TfProbeNode
from wtumi_core import names
from wtumi_core.geometry import compute_max_pose_error, compute_relative_pose, spread_hands
from wtumi_core.ros import conversions

pytestmark = pytest.mark.live


@pytest.fixture
def probe(ros2):
    """A probe in a simulated teleoperation graph that holds, and waits for an external operator."""
    namespace = create_unique_namespace()
    arguments = format_assignments(namespace=namespace, operator="external")
    with run_in_background(*ros2, "launch", "wtumi", "teleop.launch.py", *arguments), TfProbeNode(namespace) as probe:
        probe.wait_for_state("holding")
        yield probe


def start_commanding(probe, poses, frame):
    """Publish the (2, 7) `poses` in `frame` at 50 Hz, and start the motion."""
    message = conversions.to_hands(conversions.to_stamp(0), poses)
    message.header.frame_id = frame
    publisher = probe.node.create_publisher(PoseArray, names.HAND_COMMAND_TOPIC, 1)
    probe.node.create_timer(0.02, lambda: publisher.publish(message))
    assert probe.call_service("start").success


def broadcast_static_frame(probe, frame, translation, rotation):
    """Add `frame` under `torso_link`, and return the broadcaster, which must stay alive."""
    import tf2_ros

    transform = Transform(
        translation=Vector3(**dict(zip("xyz", translation.tolist(), strict=True))),
        rotation=Quaternion(**dict(zip("xyzw", rotation.as_quat().tolist(), strict=True))),
    )
    header = Header(frame_id="torso_link")
    broadcaster = tf2_ros.StaticTransformBroadcaster(probe.node)
    broadcaster.sendTransform(TransformStamped(header=header, child_frame_id=frame, transform=transform))
    return broadcaster


def test_tf_matches_measured_palm_and_accepts_commands_in_user_frame(probe):
    measured_poses = probe.collect_messages(PoseStamped, names.MEASURED_POSE_TOPIC.format("left"))
    probe.wait_until(lambda: measured_poses)
    tf_palm = probe.lookup_poses("left_palm")
    measured_palm = np.array([conversions.from_pose(measured_poses[-1].pose)])
    assert max(compute_max_pose_error(tf_palm, measured_palm)) < 2e-3
    assert probe.lookup_pose("chest")[:3] == pytest.approx([0.095, 0, 0.17])
    assert probe.lookup_pose("right_ankle_roll_link")[2] < -0.7

    desk_position = np.array([0.5, -0.2, 0.3])
    desk_rotation = Rotation.from_rotvec([0.2, 0.4, 0.6])
    broadcaster = broadcast_static_frame(probe, "desk", desk_position, desk_rotation)
    probe.lookup_pose("desk")
    probe.wait_until(lambda: broadcaster.pub_tf.get_subscription_count() == 2)  # The joint node and the probe.
    pose_count = len(measured_poses)
    probe.wait_until(lambda: len(measured_poses) > pose_count + 100)  # The joint node receives the frame meanwhile.

    goal = spread_hands(np.array(probe.status["target"]), -0.08)
    positions_in_desk = desk_rotation.inv().apply(goal[:, :3] - desk_position)
    quats_in_desk = (desk_rotation.inv() * Rotation.from_quat(goal[:, 3:])).as_quat()
    start_commanding(probe, np.hstack([positions_in_desk, quats_in_desk]), "desk")
    target_frames = [f"{palm}_target" for palm in names.PALMS]
    probe.wait_until(lambda: max(compute_max_pose_error(probe.lookup_poses(*target_frames), goal)) < 1e-4)
    probe.wait_until(lambda: compute_max_pose_error(probe.lookup_poses("left_palm"), goal[:1])[0] < 0.004)


def test_constant_command_in_pelvis_frame_settles(probe):
    targets = probe.collect_messages(PoseStamped, names.TARGET_POSE_TOPIC.format("left"))
    pelvis_pose = probe.lookup_pose("pelvis")
    goal = np.array(probe.status["target"]) - [0, 0, 0.04, 0, 0, 0, 0]
    start_commanding(probe, np.array([compute_relative_pose(pelvis_pose, pose) for pose in goal]), "pelvis")
    probe.wait_for_state("active")
    probe.wait_until(lambda: targets and conversions.get_stamp(targets[-1]) > probe.status["stamp"] + 5)
    assert probe.status["state"] == "active"
    positions = np.array([conversions.from_pose(target.pose)[:3] for target in targets[-200:]])
    assert np.ptp(positions, axis=0).max() < 0.001
    assert positions[-1] == pytest.approx(goal[0, :3], abs=0.003)


@needs_pico
def test_tf_matches_palms_and_chest_of_person(ros2, rig, tmp_path):
    person = ScriptedPerson(rig, 90_000)
    person.move_hands(0)
    namespace = create_unique_namespace()
    with PadBench(tmp_path, rig) as bench, MockPico() as pico:
        bench.calibrate_pads()
        bench.calibrate_force()
        calibrate_chest(rig, 90_000).save(bench.devices.chest_file, replace=False)
        pico.get_tracked_poses = lambda: person.get_tracked_poses(noise=0.1)
        config_path = pico.write_config(tmp_path)
        arguments = format_assignments(namespace=namespace, devices=bench.devices.directory, config=config_path)
        with (
            run_in_background(*ros2, "launch", "wtumi", "human.launch.py", *arguments),
            TfProbeNode(namespace) as probe,
        ):

            def are_palms_accurate():
                errors_mm_deg = person.compute_pose_errors(probe.lookup_poses(*names.PALMS))
                return (errors_mm_deg < (5, 2)).all()

            assert max(compute_max_pose_error(probe.lookup_poses("chest"), to_pose(person.chest)[None])) < 1e-6
            for motion_time in (0, 0.3):
                person.move_hands(motion_time)
                probe.wait_until(are_palms_accurate, timeout=10)
