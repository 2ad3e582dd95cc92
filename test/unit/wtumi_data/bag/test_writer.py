import contextlib
import shutil

from support.bag_checks import read_statuses
from support.synthetic_bags import TWO_EPISODES, to_stamp_ns, write_bag
from wtumi_data.bag.storage import find_bags, read_messages
from wtumi_data.bag.writer import BagWriter


def test_flushed_messages_are_readable_before_writer_closes(tmp_path):
    (source,) = find_bags([write_bag(tmp_path / "source", markers=TWO_EPISODES)])
    message_types = {}
    with contextlib.closing(BagWriter(tmp_path / "open")) as writer:
        for topic, receive_time_ns, data in read_messages(source, message_types.setdefault, []):
            writer.write(topic, message_types[topic], receive_time_ns, data)
            if receive_time_ns < to_stamp_ns(1.7) and topic == "/force/left":
                writer.flush()
        unclosed_bag = shutil.copytree(writer.path, tmp_path / "copy")
    warnings = []
    assert read_statuses(unclosed_bag, warnings) == [("ok", 1.0), ("interrupted", 0.5)]
    assert "not closed properly" in warnings[0]
