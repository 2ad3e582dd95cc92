"""The storage file name and the QoS profiles that rosbag2 needs in the bags that the product writes."""

import yaml
from mcap.reader import make_reader

from support.recorded_bags import collect_bag, record_bag
from wtumi_core import names
from wtumi_core.ros.node import QOS_LATCHED, QOS_RELIABLE


def read_durabilities(bag):
    """Return each topic's offered durabilities, after checking that the metadata and the storage file agree.

    `ros2 bag play` reads the metadata, and `ros2 bag reindex` reads the channels of the storage file.
    """
    file_name = f"{bag.name}_0.mcap"
    metadata = yaml.safe_load((bag / "metadata.yaml").read_text())["rosbag2_bagfile_information"]
    assert metadata["relative_file_paths"] == [file_name]
    assert {path.name for path in bag.iterdir()} == {"metadata.yaml", file_name}
    topics = [entry["topic_metadata"] for entry in metadata["topics_with_message_count"]]
    profiles_by_topic = {topic["name"]: topic["offered_qos_profiles"] for topic in topics}
    with (bag / file_name).open("rb") as file:
        channels = make_reader(file).get_summary().channels.values()
    channel_profiles = {channel.topic: yaml.safe_load(channel.metadata["offered_qos_profiles"]) for channel in channels}
    assert channel_profiles == profiles_by_topic
    return {topic: [profile["durability"] for profile in profiles] for topic, profiles in profiles_by_topic.items()}


def test_recorder_stores_qos_of_each_publisher(tmp_path):
    bag = tmp_path / "take.1"
    namespace = record_bag(bag, {"latched": QOS_LATCHED, "reliable": QOS_RELIABLE})
    durabilities = read_durabilities(bag)
    assert durabilities[f"/{namespace}/latched"] == ["transient_local"]
    assert durabilities[f"/{namespace}/reliable"] == ["volatile"]


def test_collect_stores_same_qos_as_nodes(tmp_path, robot, ball):
    durabilities = read_durabilities(collect_bag(tmp_path / "bag", robot, ball))
    baseline_topics = [names.BASELINE_TOPIC.format(pad) for pad in names.PADS]
    for topic in (names.SESSION_TOPIC, names.EPISODE_TOPIC, *baseline_topics):
        assert durabilities.pop(f"/{topic}") == ["transient_local"]
    assert set(map(tuple, durabilities.values())) == {("volatile",)}
