"""The bags that wtumi writes, under `ros2 bag reindex` and `ros2 bag play`."""

import shutil
import subprocess

import pytest
import yaml
from std_msgs.msg import String

from support.live_graphs import ProbeNode, create_unique_namespace, run_in_background
from support.recorded_bags import collect_bag, record_bag
from wtumi_core import names
from wtumi_core.ros.node import QOS_LATCHED, QOS_RELIABLE

pytestmark = pytest.mark.live
MCAP_RECORD_HEADER_SIZE = 9  # An opcode of one byte precedes a length of eight.


@pytest.fixture(scope="module", autouse=True)
def require_rosbag2():
    if not shutil.which("ros2") or subprocess.run(["ros2", "bag", "play", "-h"], capture_output=True).returncode:
        pytest.skip("needs a sourced ROS 2 with rosbag2, which the wheels lack")


def read_message_counts(bag):
    metadata = yaml.safe_load((bag / "metadata.yaml").read_text())["rosbag2_bagfile_information"]
    return {entry["topic_metadata"]["name"]: entry["message_count"] for entry in metadata["topics_with_message_count"]}


def remove_summary(storage_file):
    """Truncate an MCAP file before its final metadata record and its summary, which a killed recorder never writes."""
    content = storage_file.read_bytes()
    summary_start = int.from_bytes(content[-28:-20], "little")
    metadata_start = content.rindex(b"\x07\x00\x00\x00rosbag2", 0, summary_start) - MCAP_RECORD_HEADER_SIZE
    storage_file.write_bytes(content[:metadata_start])


@pytest.mark.parametrize("condition", ["closed", "reindexed", "killed"])
@pytest.mark.parametrize("writer", ["recorder", "collect"])
def test_latched_topic_replays_as_latched(tmp_path, robot, ball, writer, condition):
    bag = tmp_path / "bag"
    if writer == "recorder":
        topic = f"/{record_bag(bag, {'latched': QOS_LATCHED, 'stream': QOS_RELIABLE})}/latched"
    else:
        collect_bag(bag, robot, ball)
        topic = f"/{names.SESSION_TOPIC}"
    expected_counts = read_message_counts(bag)
    if condition == "killed":
        remove_summary(bag / "bag_0.mcap")
    if condition != "closed":
        (bag / "metadata.yaml").unlink()
        subprocess.run(["ros2", "bag", "reindex", bag], check=True, timeout=60)
        assert read_message_counts(bag) == expected_counts

    namespace = create_unique_namespace()
    options = ["--loop", "--disable-keyboard-controls", "--topics", topic, "--remap", f"{topic}:=/{namespace}/replayed"]
    with ProbeNode(namespace) as probe, run_in_background("ros2", "bag", "play", bag, *options):
        # A latched subscription does not match a volatile publisher.
        messages = probe.collect_messages(String, "replayed", QOS_LATCHED)
        probe.wait_until(lambda: messages, timeout=60)
