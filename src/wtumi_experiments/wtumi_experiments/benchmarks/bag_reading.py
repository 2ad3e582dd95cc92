"""Benchmark of reading a bag, against rosbags, which decodes one message at a time."""

import collections
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.rosbag2 import Reader
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from wtumi_core.errors import WtumiError
from wtumi_core.signals import Array
from wtumi_data.bag import cdr_decoder
from wtumi_data.bag.recording import get_sensor_topic_types, read_recording
from wtumi_data.bag.storage import find_bags
from wtumi_data.episodes.loader import REQUIRED_PADS
from wtumi_experiments.benchmarks import recordings
from wtumi_experiments.benchmarks.runner import BenchmarkOptions
from wtumi_experiments.benchmarks.timing import Row, make_time_row, time_interleaved

_TOPICS = get_sensor_topic_types(REQUIRED_PADS)
_TopicArrays = dict[str, tuple[Array, Array]]  # The stamps and values of each topic.


def benchmark_bag_reading(options: BenchmarkOptions) -> Iterator[Row]:
    """Time the conversion of a bag in the page cache to the arrays that training needs."""
    yield _compare_readers("13 minutes", recordings.create_long_bag(), repeat_count=1)
    yield _compare_readers("15 s", recordings.collect_bag("human"), repeat_count=9)


def _compare_readers(input_name: str, bag: Path, repeat_count: int) -> Row:
    typestore = get_typestore(Stores.ROS2_JAZZY)
    readers = [functools.partial(_read_with_wtumi, bag), functools.partial(_read_with_rosbags, bag, typestore)]
    (time_s, baseline_s), (actual, expected) = time_interleaved(readers, repeat_count)
    for topic in _TOPICS:
        if not all(map(np.array_equal, actual[topic], expected[topic])):
            raise WtumiError(f"wtumi and rosbags read different values of {topic} from the bag of {input_name}")
    message_count = sum(len(stamps) for stamps, _ in expected.values())
    note = f"{message_count} messages, against rosbags; the arrays are equal"
    return make_time_row(input_name, time_s, baseline_s, "ms", note)


def _read_with_wtumi(bag: Path) -> _TopicArrays:
    recording = read_recording(find_bags([bag])[0], REQUIRED_PADS)
    return {topic: (series.stamps, series.values[:]) for topic, (series,) in recording.series.items()}


def _read_with_rosbags(bag: Path, typestore: Typestore) -> _TopicArrays:
    stamps = collections.defaultdict(list)
    values = collections.defaultdict(list)
    with Reader(bag) as reader:
        connections = [connection for connection in reader.connections if connection.topic[1:] in _TOPICS]
        for connection, _, data in reader.messages(connections):
            message: Any = typestore.deserialize_cdr(data, connection.msgtype)
            stamps[connection.topic].append(message.header.stamp.sec * 10**9 + message.header.stamp.nanosec)
            values[connection.topic].append(_extract_value(message, connection.msgtype))
    return {topic[1:]: (np.array(stamps[topic]), np.array(values[topic])) for topic in stamps}


def _extract_value(message: Any, message_type: str) -> Any:
    if message_type == cdr_decoder.IMAGE_TYPE:
        return message.data.view("u2" if message.encoding == "mono16" else "f4").reshape(message.height, message.width)
    if message_type == cdr_decoder.WRENCH_TYPE:
        return message.wrench.force.z
    position = message.pose.position
    rotation = message.pose.orientation
    return position.x, position.y, position.z, rotation.x, rotation.y, rotation.z, rotation.w
