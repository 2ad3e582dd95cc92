import contextlib

import numpy as np
import pytest

from support.synthetic_bags import TWO_EPISODES, make_image_message, make_pose_message, shift_stamp, write_bag
from wtumi_data.bag.storage import find_bags, read_messages
from wtumi_data.bag.writer import BagWriter
from wtumi_data.episodes.loader import read_episodes


@pytest.mark.parametrize(
    ("faulty_topic", "fault_end", "corrupt_message", "expected_reason"),
    [
        ("hands/right/target", 1.8, lambda t, _: None, "gap of 0.3"),
        ("hands/left/measured", 1.52, lambda t, _: make_pose_message(t, [0, 0, 0], [0, 0, 0, 0]), "invalid pose"),
        ("hands/left/measured", 1.6, lambda t, _: make_pose_message(t, [0, 0, 0], [0, 0, 0, 1], "odom"), "odom"),
        ("tactile/chest/raw", 9, lambda t, _: make_image_message(t, "chest", np.zeros((11, 17), np.uint16)), "grid"),
        ("force/left", 9, lambda t, message: shift_stamp(message, 0.08), "+0.080 s"),
    ],
)
def test_fault_rejects_only_its_episode_and_names_topic(
    tmp_path, faulty_topic, fault_end, corrupt_message, expected_reason
):
    def edit(t, topic, message):
        return corrupt_message(t, message) if topic == faulty_topic and 1.5 <= t < fault_end else message

    first, second = read_episodes([write_bag(tmp_path / "bag", markers=TWO_EPISODES, edit=edit)])
    assert (first.status, second.status) == ("ok", "rejected")
    assert faulty_topic in second.reason
    assert expected_reason in second.reason


def test_two_runs_with_same_stamps_are_rejected(tmp_path):
    (source,) = find_bags([write_bag(tmp_path / "source")])
    message_types = {}
    with contextlib.closing(BagWriter(tmp_path / "twice")) as writer:
        for delay_ns in (0, 60 * 10**9):
            for topic, receive_time_ns, data in read_messages(source, message_types.setdefault, []):
                writer.write(topic, message_types[topic], receive_time_ns + delay_ns, data)
    assert "same stamps twice" in next(read_episodes([writer.path])).reason
