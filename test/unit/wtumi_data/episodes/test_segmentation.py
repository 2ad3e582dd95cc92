import pytest

from support.bag_checks import read_statuses
from support.synthetic_bags import shift_stamp, write_bag
from wtumi_data.episodes.loader import read_episodes


@pytest.mark.parametrize(
    ("markers", "expected_statuses"),
    [
        pytest.param(
            [(0, "start"), (2, "stop"), (2.5, "start"), (4, "stop"), (4.2, "discard"), (4.5, "start"), (7, "stop")],
            [("ok", 2.0), ("discarded", 1.5), ("ok", 2.5)],
            id="discard_after_stop",
        ),
        pytest.param([], [("ok", 7.6)], id="no_markers"),
        pytest.param(
            [(0, "start"), (1, "discard"), (2, "stop"), (3, "start")],
            [("discarded", 2.0), ("interrupted", 4.3)],
            id="discard_while_running",
        ),
        pytest.param([(0, "start"), (1, "start"), (2, "stop")], [("interrupted", 1.0), ("ok", 1.0)], id="missing_stop"),
        pytest.param(
            [(-9, "start"), (-8, "stop"), (-5, "start"), (1, "stop")], [("interrupted", 1.3)], id="latched_markers"
        ),
        pytest.param([(1, "stop"), (2, "start"), (3, "stop")], [("interrupted", 1.3), ("ok", 1.0)], id="missing_start"),
    ],
)
def test_markers_determine_status_and_duration(tmp_path, markers, expected_statuses):
    assert read_statuses(write_bag(tmp_path / "bag", end=7.3, markers=markers)) == expected_statuses


def drop_late_chest_images(t, topic, message):
    return None if topic == "tactile/chest/raw" and t > 1 else message


def corrupt_first_pose_stamp(t, topic, message):
    return shift_stamp(message, -1.7e9) if "measured" in topic and t < -0.29 else message


@pytest.mark.parametrize(
    ("edit", "expected_reason"),
    [(drop_late_chest_images, "chest/raw has a gap"), (corrupt_first_pose_stamp, "stamp wrong")],
)
def test_bag_without_markers_is_rejected_rather_than_trimmed(tmp_path, edit, expected_reason):
    (episode,) = read_episodes([write_bag(tmp_path / "bag", end=6, markers=(), edit=edit)])
    assert episode.status == "rejected"
    assert expected_reason in episode.reason
