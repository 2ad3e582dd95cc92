"""Assertions and conversions that the tests of bag reading share."""

import numpy as np
from mcap.reader import make_reader
from mcap.writer import Writer
from scipy.spatial.transform import Rotation

from support.synthetic_bags import HAND_ROTATION, SIDES, compute_force, compute_position
from wtumi_data.episodes.loader import read_episodes


def read_statuses(path, warnings=None):
    """Return the status and the duration, rounded to 0.1 s, of each episode under `path`."""
    return [(episode.status, round(episode.duration, 1)) for episode in read_episodes([path], warnings=warnings)]


def read_file_contents(directory):
    """Return the bytes of each file under `directory`, by path."""
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def assert_closed_form_signals(bag):
    """Assert that the first episode of `bag` has the signals that `write_bag` writes by default."""
    arrays = next(read_episodes([bag])).frames
    t = 0.02 * np.arange(100)
    for index, side in enumerate(SIDES):
        assert np.allclose(arrays.forces[:, index], compute_force(t, side), atol=1e-3)
        assert np.allclose(arrays.measured[:, index, :3], compute_position(t, side), atol=1e-5)
        assert (Rotation.from_quat(arrays.targets[:, index, 3:]) * HAND_ROTATION.inv()).magnitude().max() < 1e-6
        offsets = HAND_ROTATION.inv().apply(arrays.targets[:, index, :3] - arrays.measured[:, index, :3])
        assert np.allclose(offsets, [0, 0, 0.03])
        assert np.allclose(arrays.counts[f"{side}_palm"][:, 5, 2], 100 * compute_force(t, side), atol=14)
    assert not arrays.counts["chest"].any()
    assert not arrays.counts["left_palm"][:, 2, 5].any()


def rewrite_mcap(bag, output_path, reorder=list, **writer_options):
    """Copy the messages of `bag` to an MCAP file with small chunks, using the reference library."""
    (source_path,) = bag.glob("*.mcap")
    channel_ids = {}
    with source_path.open("rb") as source, output_path.open("wb") as output:
        writer = Writer(output, chunk_size=2**15, **writer_options)
        writer.start("ros2")
        for schema, channel, message in reorder(make_reader(source).iter_messages()):
            if channel.topic not in channel_ids:
                schema_id = writer.register_schema(schema.name, schema.encoding, schema.data)
                channel_ids[channel.topic] = writer.register_channel(channel.topic, "cdr", schema_id)
            writer.add_message(channel_ids[channel.topic], message.log_time, message.data, message.publish_time)
        writer.finish()
    return output_path
