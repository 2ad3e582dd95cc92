import shutil

import pytest

from support.bag_checks import assert_closed_form_signals, read_statuses
from support.synthetic_bags import shift_stamp, write_bag
from wtumi_core.errors import WtumiError
from wtumi_data.episodes.loader import read_episodes


def test_reference_teleop_bag_has_documented_values(reference_data):
    bag = reference_data / "bags/teleop"
    assert_closed_form_signals(bag)
    summary = next(read_episodes([bag])).get_summary()
    assert summary["mode"] == "teleop"
    assert summary["mean_force_n"]["left"] == pytest.approx(6.0, abs=0.01)


@pytest.mark.parametrize("name", ["empty", "no_metadata_mcap", "split_zstd_mcap", "talker_sqlite3"])
def test_unrelated_bag_error_lists_missing_and_recorded_topics(reference_data, name):
    with pytest.raises(WtumiError, match=r"lacks hands/left/measured.*Its topics: "):
        read_statuses(reference_data / "rosbag2_public" / name)


def test_newer_format_is_rejected(tmp_path):
    with pytest.raises(WtumiError, match="format 2"):
        read_statuses(write_bag(tmp_path / "bag", session={"format": 2}))


def test_read_episodes_skips_empty_bag_with_warning(tmp_path):
    source_file = write_bag(tmp_path / "source") / "source.mcap"
    directory = tmp_path / "takes"
    directory.mkdir()
    shutil.copy(source_file, directory / "take_1.mcap")
    shutil.copy(source_file, directory / "take_2.mcap")
    (directory / "take_3.mcap").touch()
    warnings = []
    assert read_statuses(directory, warnings) == [("ok", 2.0), ("ok", 2.0)]
    assert "take_3.mcap is empty" in warnings[0]


def test_poses_on_other_clock_than_markers_are_reported_as_clock_offset(tmp_path):
    def edit(t, topic, message):
        return shift_stamp(message, 170) if "hands" in topic else message

    (episode,) = read_episodes([write_bag(tmp_path / "bag", edit=edit)])
    assert episode.status == "rejected"
    assert "force/left by -170.000 s" in episode.reason
    assert episode.topic_statistics["hands/left/measured"].rate_hz == pytest.approx(90)
