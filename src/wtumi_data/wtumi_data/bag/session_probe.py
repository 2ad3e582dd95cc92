"""Reading of a bag's first session message, for decisions that must be made before the bag is decoded."""

import contextlib
import itertools
import json
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from wtumi_core import names
from wtumi_core.errors import WtumiError
from wtumi_data.bag import cdr_decoder
from wtumi_data.bag.recording import REFERENCE_TOPIC, get_topic_prefix, has_relative_name
from wtumi_data.bag.storage import Bag, find_bags, read_messages

# The session is published every second, so a bag with no session among this many reference poses has none.
_MAX_MESSAGE_COUNT = 5000


def read_first_sessions(paths: Sequence[Path], namespace: str | None = None) -> list[dict[str, Any]]:
    """Return `read_first_session` with `namespace` for each bag at or under `paths`."""
    return [read_first_session(bag, namespace) for bag in find_bags(paths)]


def read_first_session(bag: Bag, namespace: str | None = None) -> dict[str, Any]:
    """Read the first session message of a bag.

    Args:
        bag: The bag to read.
        namespace: The robot's namespace, or None for any.

    Returns:
        The session, or an empty dictionary if the bag has none or is damaged. `read_recording` reports damage.
    """

    def is_session_topic(topic: str) -> bool:
        if namespace is None:
            return has_relative_name(topic, names.SESSION_TOPIC)
        return topic == get_topic_prefix(namespace) + names.SESSION_TOPIC

    def is_selected(topic: str, message_type: str) -> bool:
        return topic.endswith(REFERENCE_TOPIC) or (is_session_topic(topic) and message_type == cdr_decoder.STRING_TYPE)

    with contextlib.suppress(WtumiError, ValueError, TypeError, struct.error):
        for topic, _, data in itertools.islice(read_messages(bag, is_selected, warnings=[]), _MAX_MESSAGE_COUNT):
            if is_session_topic(topic):
                return dict(json.loads(cdr_decoder.decode_string_message(data)))
    return {}
