"""Random access to a bag's serialized messages by topic and time.

The messages are copied to a temporary file, so that hours of data need little memory.
"""

import array
import os
import struct
import tempfile
import weakref
from collections.abc import Mapping

import numpy as np

from wtumi_core.errors import WtumiError
from wtumi_core.signals import PLAN_PERIOD_S, Array
from wtumi_data.bag import cdr_decoder
from wtumi_data.bag.recording import REFERENCE_TOPIC, has_relative_name, select_robot_prefix
from wtumi_data.bag.storage import Bag, read_messages

_HEADER_STAMP = struct.Struct("<4xii")  # seconds and nanoseconds, after the CDR encapsulation header
_DECIMATION_PERIOD_S = PLAN_PERIOD_S / 2  # a stamped topic keeps one message in each period
_ENTRY_LENGTH = 3  # an index entry is the time, file offset and length of a message


def decode_header_stamp(data: bytes) -> float:
    """Return the header stamp of the serialized message `data`, in seconds."""
    seconds, nanoseconds = _HEADER_STAMP.unpack_from(data)
    return float(seconds + 1e-9 * nanoseconds)


class MessageIndex:
    """The messages of a bag, indexed by header stamp.

    A string message has no header, so it takes the stamp of the last reference pose that was recorded before it.
    """

    def __init__(self, bag: Bag, message_types: Mapping[str, str], namespace: str | None = None) -> None:
        """Read a bag and index its messages.

        Args:
            bag: The bag to read.
            message_types: The type name of each topic to index, by relative topic name.
            namespace: The robot's namespace. It is needed only if the bag contains several robots.
        """
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._message_types = {**message_types, REFERENCE_TOPIC: cdr_decoder.POSE_TYPE}
        self._recorded_topics: set[str] = set()
        self._reference_by_string_topic: dict[str, str] = {}
        entries_by_topic = self._copy_messages(bag)
        prefix = select_robot_prefix(bag, self._recorded_topics, namespace)
        self._index = {
            topic: _sort_entries(np.reshape(entries_by_topic.get(prefix + topic, []), (-1, _ENTRY_LENGTH)))
            for topic in self._message_types
        }

    def get_latest_message(self, topic: str, time: float) -> tuple[float, bytes] | None:
        """Return the time (s) and the CDR bytes of the last message on `topic` up to `time` (s), or None."""
        times, offsets, lengths = self._index[topic]
        index = int(times.searchsorted(time, side="right")) - 1
        if index < 0:
            return None
        return float(times[index]), os.pread(self._file.fileno(), int(lengths[index]), int(offsets[index]))

    def _register_topic(self, topic: str, message_type: str) -> bool:
        """Record that the bag contains `topic`, and return whether it is to be indexed."""
        self._recorded_topics.add(topic)
        relative_name = next((name for name in self._message_types if has_relative_name(topic, name)), "")
        if self._message_types.get(relative_name) != message_type:
            return False
        if message_type == cdr_decoder.STRING_TYPE:
            self._reference_by_string_topic[topic] = topic.removesuffix(relative_name) + REFERENCE_TOPIC
        return True

    def _copy_messages(self, bag: Bag) -> "dict[str, array.array[float]]":
        """Copy the messages to the temporary file, and return the flattened index entries of each topic."""
        entries_by_topic: dict[str, array.array[float]] = {}
        latest_stamps: dict[str, float] = {}
        offset = 0
        for topic, _, data in read_messages(bag, self._register_topic, warnings=[]):
            if topic not in entries_by_topic:
                entries_by_topic[topic] = array.array("d")
            entries = entries_by_topic[topic]
            if topic in self._reference_by_string_topic:
                time = latest_stamps.get(self._reference_by_string_topic[topic], 0.0)
            elif len(data) < _HEADER_STAMP.size:
                raise WtumiError(f"{bag.path} has a damaged message on {topic}")
            else:
                time = decode_header_stamp(data)
                latest_stamps[topic] = time
                if entries and entries[-_ENTRY_LENGTH] // _DECIMATION_PERIOD_S == time // _DECIMATION_PERIOD_S:
                    continue
            entries.extend((time, offset, len(data)))
            offset += self._file.write(data)
        self._file.flush()
        return entries_by_topic


def _sort_entries(entries: Array) -> Array:
    """Sort (n, 3) `entries` by time, and return them as (3, n), so that the times are contiguous."""
    order = entries[:, 0].argsort(kind="stable")
    return np.array(entries[order].T, order="C")
