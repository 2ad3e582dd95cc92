"""Simulated demonstrations that the benchmarks use as input. They are deleted when the process exits."""

import atexit
import contextlib
import functools
import json
import shutil
import struct
import tempfile
from pathlib import Path

from rclpy.serialization import serialize_message

from wtumi.config import Parameters, load_rig
from wtumi_core import names
from wtumi_core.ros import conversions
from wtumi_data.bag import cdr_decoder
from wtumi_data.bag.storage import find_bags, read_messages
from wtumi_data.bag.writer import BagWriter
from wtumi_trials.collection import CollectionConfig, collect_demonstrations
from wtumi_trials.rollout.config import RolloutConfig
from wtumi_trials.rollout.parallel import count_available_cores
from wtumi_trials.task import load_task

FIRST_SEED = 85_000  # No bundled policy was trained or selected on this seed or a higher one.
LONG_BAG_EPISODE_COUNT = 52  # Episodes of 15 s then total 13 minutes, which is the paper's amount of data.
_EPISODE_SPACING_S = 60


@functools.cache
def get_temporary_directory() -> Path:
    """Return a directory that is deleted when the process exits."""
    directory = tempfile.mkdtemp(prefix="wtumi_bench_")
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    return Path(directory)


def load_default_rollout_config() -> RolloutConfig:
    """Return the rollout configuration with the default rig and parameters."""
    parameters = Parameters.load(None)
    return RolloutConfig(load_rig(), parameters)


@functools.cache
def collect_bag(mode: str, episode_count: int = 1, task: str = "ball") -> Path:
    """Return a bag of `episode_count` different demonstrations of `task`, in `mode` "teleop" or "human"."""
    bag = get_temporary_directory() / f"{task}_{mode}_{episode_count}"
    config = CollectionConfig(load_task(task), mode)
    collect_demonstrations(
        load_default_rollout_config(), config, episode_count, FIRST_SEED, bag, count_available_cores()
    )
    return bag


@functools.cache
def create_long_bag() -> Path:
    """Return a bag of 13 minutes. It repeats one episode, which is no faster to read than different episodes."""
    message_types: dict[str, str] = {}

    def record_message_type(topic: str, message_type: str) -> bool:
        message_types.setdefault(topic, message_type)
        return True

    (source,) = find_bags([collect_bag("human")])
    messages = list(read_messages(source, record_message_type, []))
    with contextlib.closing(BagWriter(get_temporary_directory() / "long")) as writer:
        for index in range(LONG_BAG_EPISODE_COUNT):
            delay_s = index * _EPISODE_SPACING_S
            for topic, receive_time_ns, data in messages:
                delayed_data = _delay_message(topic, message_types[topic], data, delay_s)
                writer.write(topic, message_types[topic], receive_time_ns + delay_s * 10**9, delayed_data)
    return writer.path


def _delay_message(topic: str, message_type: str, data: bytes, delay_s: int) -> bytes:
    """Return the serialized message `data` with `delay_s` added to its stamp."""
    if message_type != cdr_decoder.STRING_TYPE:
        # Every other type starts with its stamp's seconds, after the 4-byte CDR header.
        (seconds,) = struct.unpack_from("<i", data, 4)
        return data[:4] + struct.pack("<i", seconds + delay_s) + data[8:]
    if topic != f"/{names.EPISODE_TOPIC}":
        return data
    marker = json.loads(cdr_decoder.decode_string_message(data))
    marker["stamp_ns"] += delay_s * 10**9
    return bytes(serialize_message(conversions.to_json(marker)))
