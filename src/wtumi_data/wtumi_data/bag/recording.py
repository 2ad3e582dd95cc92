"""The decoded topics of one robot in a bag, named without their namespace."""

import dataclasses
import json
import struct
from collections.abc import Mapping, Sequence
from typing import Any

from wtumi_core import names
from wtumi_core.errors import WtumiError
from wtumi_data.bag import cdr_decoder
from wtumi_data.bag.cdr_decoder import Series, TopicDecoder
from wtumi_data.bag.disk_array import TemporaryArrayStore
from wtumi_data.bag.storage import Bag, read_messages

FORMAT_VERSION = 1  # the value of `format` in the session message
# Every recording has this topic. It identifies the robot's namespace, and the other topics' clocks are compared to it.
REFERENCE_TOPIC = names.MEASURED_POSE_TOPIC.format(names.SIDES[0])
TARGET_TOPIC_TYPES = {names.TARGET_POSE_TOPIC.format(side): cdr_decoder.POSE_TYPE for side in names.SIDES}

_MOTION_TOPIC_TYPES = {names.VELOCITY_TOPIC: cdr_decoder.TWIST_TYPE, names.CHEST_POSE_TOPIC: cdr_decoder.POSE_TYPE}
_JSON_TOPIC_TYPES = dict.fromkeys(
    (names.SESSION_TOPIC, names.EPISODE_TOPIC, names.VERDICT_TOPIC), cdr_decoder.STRING_TYPE
)
_MARKER_EVENTS = ("start", "stop", "discard")


@dataclasses.dataclass(frozen=True)
class Recording:
    """The data of one robot or person in a bag.

    Attributes:
        series: The required sensor topics, and the hand targets if they were recorded.
        optional_series: The topics of the extra pads, which are displayed but never reject an episode.
        motion_series: The topics of base motion, which only a walking policy needs.
        sessions: Each change of the session message, with its receive time in ns.
        markers: The episode markers, sorted by stamp.
        verdicts: Whether each judged trial succeeded, by the stamp of its start marker in ns.
        warnings: A message for each part of the bag that was skipped or truncated.
    """

    series: dict[str, list[Series]]
    optional_series: dict[str, list[Series]]
    motion_series: dict[str, list[Series]]
    sessions: list[tuple[int, dict[str, Any]]]
    markers: list[dict[str, Any]]
    verdicts: dict[int, bool]
    warnings: list[str]

    def with_optional_series(self) -> "Recording":
        """Return a copy whose `series` includes `optional_series`."""
        return dataclasses.replace(self, series=self.series | self.optional_series)


def get_sensor_topic_types(pads: Sequence[str]) -> dict[str, str]:
    """Return the message type of each stamped topic that an episode with `pads` needs."""
    poses = {names.MEASURED_POSE_TOPIC.format(side): cdr_decoder.POSE_TYPE for side in names.SIDES}
    forces = {names.FORCE_TOPIC.format(side): cdr_decoder.WRENCH_TYPE for side in names.SIDES}
    images = {
        template.format(pad): cdr_decoder.IMAGE_TYPE
        for pad in pads
        for template in (names.RAW_TOPIC, names.BASELINE_TOPIC)
    }
    return poses | forces | images


def read_recording(
    bag: Bag, pads: Sequence[str], namespace: str | None = None, extra_pads: Sequence[str] = ()
) -> Recording:
    """Read and decode the topics of one robot.

    Args:
        bag: The bag to read.
        pads: The pads whose images and baselines the bag must contain.
        namespace: The robot's namespace. It is needed only if the bag contains several robots.
        extra_pads: Pads that are read if the bag contains them.

    Raises:
        WtumiError: If the bag is empty or damaged, lacks a required topic, or has an unsupported format.
    """
    required_types = get_sensor_topic_types(pads)
    extra_types = {
        topic: message_type
        for topic, message_type in get_sensor_topic_types(extra_pads).items()
        if topic not in required_types
    }
    reader = _TopicReader(
        bag, required_types | extra_types | _MOTION_TOPIC_TYPES | TARGET_TOPIC_TYPES | _JSON_TOPIC_TYPES
    )
    reader.read_bag()
    if not reader.recorded_topics:
        raise WtumiError(f"{bag.path} is empty")

    prefix = select_robot_prefix(bag, reader.recorded_topics, namespace)
    series = reader.pop_series(prefix, required_types | TARGET_TOPIC_TYPES, skip_damaged=False)
    missing_topics = [topic for topic in required_types if not series.get(topic)]
    if missing_topics:
        recorded_topics = ", ".join(sorted(reader.recorded_topics))
        raise WtumiError(f"{bag.path} lacks {', '.join(missing_topics)}. Its topics: {recorded_topics}")

    return Recording(
        series=series,
        optional_series=reader.pop_series(prefix, extra_types, skip_damaged=True),
        motion_series=reader.pop_series(prefix, _MOTION_TOPIC_TYPES, skip_damaged=True),
        sessions=_parse_sessions(bag, reader, prefix),
        markers=_parse_markers(bag, reader, prefix),
        verdicts=_parse_verdicts(reader, prefix),
        warnings=reader.warnings,
    )


def has_relative_name(topic: str, relative_name: str) -> bool:
    """Return whether `topic` is `relative_name` in some namespace."""
    return f"/{topic}".endswith(f"/{relative_name}")


def get_topic_prefix(namespace: str) -> str:
    """Return the prefix of the topics in `namespace`, which starts and ends with a slash."""
    return f"/{namespace.strip('/')}/".replace("//", "/")


def select_robot_prefix(bag: Bag, topics: set[str], namespace: str | None) -> str:
    """Return the topic prefix of the robot in `namespace`, or else of the only robot among the `topics` of `bag`.

    Raises:
        WtumiError: If `namespace` is None and the bag contains several robots.
    """
    if namespace is not None:
        return get_topic_prefix(namespace)
    prefixes = sorted(
        topic.removesuffix(REFERENCE_TOPIC) for topic in topics if has_relative_name(topic, REFERENCE_TOPIC)
    )
    if len(prefixes) > 1:
        raise WtumiError(f"{bag.path} holds several robots ({', '.join(prefixes)}); choose one with --namespace")
    return prefixes[0] if prefixes else "/"


class _TopicReader:
    """Reads selected topics in every namespace, since the robot's namespace is known only after the bag is read."""

    def __init__(self, bag: Bag, message_types: Mapping[str, str]) -> None:
        self.recorded_topics: set[str] = set()
        self.warnings: list[str] = []
        self._bag = bag
        self._message_types = message_types  # by relative topic name
        self._store = TemporaryArrayStore()
        self._decoders: dict[str, TopicDecoder] = {}
        self._strings: dict[str, list[tuple[int, bytes]]] = {}  # receive time in ns, and content

    def read_bag(self) -> None:
        """Read all messages of the selected topics."""
        decoders = self._decoders
        for topic, receive_time_ns, data in read_messages(self._bag, self._register_topic, self.warnings):
            decoder = decoders.get(topic)
            if decoder:
                decoder.add_message(receive_time_ns, data)
            else:
                self._add_string(topic, receive_time_ns, data)

    def pop_series(self, prefix: str, topics: Mapping[str, str], skip_damaged: bool) -> dict[str, list[Series]]:
        """Return the series of those `topics` that were recorded under `prefix`, by relative name."""
        series = {}
        for topic in topics:
            decoder = self._decoders.get(prefix + topic)
            if decoder is None:
                continue
            try:
                series[topic] = decoder.pop_series()
            except WtumiError as error:
                if not skip_damaged:
                    raise WtumiError(f"{self._bag.path}, {prefix}{topic}: {error}") from None
                self.warnings.append(f"{prefix}{topic} was skipped: {error}")
        return series

    def parse_json_objects(self, prefix: str, topic: str) -> list[tuple[int, dict[str, Any]]]:
        """Return the receive time and the content of each message on `topic` that is a JSON object."""
        objects = []
        for receive_time_ns, text in self._strings.get(prefix + topic, []):
            try:
                objects.append((receive_time_ns, dict(json.loads(text))))
            except (ValueError, TypeError):
                self.warnings.append(f"a message on {topic} is not a JSON object and was skipped: {text[:60]!r}")
        return objects

    def _register_topic(self, topic: str, message_type: str) -> bool:
        """Record that the bag contains `topic`, and return whether it is selected."""
        self.recorded_topics.add(topic)
        is_selected = any(
            has_relative_name(topic, relative_name) and message_type == expected_type
            for relative_name, expected_type in self._message_types.items()
        )
        if is_selected and message_type != cdr_decoder.STRING_TYPE and topic not in self._decoders:
            self._decoders[topic] = TopicDecoder(message_type, self._store)
        return is_selected

    def _add_string(self, topic: str, receive_time_ns: int, data: bytes) -> None:
        try:
            text = cdr_decoder.decode_string_message(data)
        except struct.error:
            raise WtumiError(f"{self._bag.path} has a damaged message on {topic}") from None
        messages = self._strings.setdefault(topic, [])
        # The session is published every second, so only changes are stored.
        if not messages or messages[-1][1] != text:
            messages.append((receive_time_ns, text))


def _parse_sessions(bag: Bag, reader: _TopicReader, prefix: str) -> list[tuple[int, dict[str, Any]]]:
    sessions = reader.parse_json_objects(prefix, names.SESSION_TOPIC)
    for _, session in sessions:
        if session.get("format", FORMAT_VERSION) != FORMAT_VERSION:
            raise WtumiError(f"{bag.path} has format {session['format']}; this release reads format {FORMAT_VERSION}")
    return sessions


def _parse_markers(bag: Bag, reader: _TopicReader, prefix: str) -> list[dict[str, Any]]:
    unique_markers = {}  # the parts of a split bag can repeat a marker
    for _, marker in reader.parse_json_objects(prefix, names.EPISODE_TOPIC):
        if marker.get("event") not in _MARKER_EVENTS or not isinstance(marker.get("stamp_ns"), int):
            raise WtumiError(f"{bag.path} has a marker without a valid event and stamp_ns: {json.dumps(marker)[:200]}")
        unique_markers[marker["stamp_ns"], marker["event"]] = marker
    return sorted(unique_markers.values(), key=lambda marker: marker["stamp_ns"])


def _parse_verdicts(reader: _TopicReader, prefix: str) -> dict[int, bool]:
    return {
        verdict["start_ns"]: verdict["success"]
        for _, verdict in reader.parse_json_objects(prefix, names.VERDICT_TOPIC)
        if isinstance(verdict.get("start_ns"), int) and isinstance(verdict.get("success"), bool)
    }
