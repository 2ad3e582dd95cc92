"""`wtumi data mark`, and the effect of its annotations on episodes."""

import json
import shutil

import pytest

from support.synthetic_bags import make_pose_message, make_verdict, write_bag
from wtumi_data.episodes.annotations import read_annotations
from wtumi_data.episodes.loader import read_episodes

THREE_EPISODES = [(0, "start"), (0.6, "stop"), (0.7, "start"), (1.3, "stop"), (1.4, "start"), (2, "stop")]


@pytest.fixture
def bag(tmp_path):
    """A bag whose last episode has a discard marker."""
    return write_bag(tmp_path / "prise de vue é", markers=[*THREE_EPISODES, (2.1, "discard")])


def get_storage_file(bag):
    return next(bag.glob("*.mcap"))


def get_annotations_path(bag):
    return bag.with_name(f"{bag.name}.marks.json")


def read_field(bag, name):
    return [getattr(episode, name) for episode in read_episodes([bag])]


def test_bad_mark_excludes_episode_from_training_until_removed(bag, tmp_path, wtumi):
    wtumi("data", "mark", bag, "bad", 0, "--note", "slipped")
    wtumi("data", "mark", get_storage_file(bag), "Good", 2)
    episodes = wtumi("data", "inspect", bag)["episodes"]
    assert [episode["status"] for episode in episodes] == ["discarded", "ok", "ok"]
    assert [episode["mark"] for episode in episodes] == ["bad", None, "good"]
    report = wtumi("train", bag, "-o", tmp_path / "policy", "--steps", 1)
    assert report["episodes"] == 2
    assert "episode 0: discarded (marked as bad: slipped)" in report["skipped"][0]
    wtumi("data", "mark", bag, "none", 0, 2)
    assert read_field(bag, "status") == ["ok", "ok", "discarded"]


def test_invalid_episode_index_marks_nothing(bag, wtumi):
    assert "none numbered 3" in wtumi("data", "mark", bag, "bad", 1, 3, fails=True)
    assert read_field(bag, "mark") == [None, None, None]


def test_hand_edited_annotations_tolerate_case_spaces_and_null(bag, wtumi):
    wtumi("data", "mark", bag, "good", 0, "--note", "fine")
    path = get_annotations_path(bag)
    path.write_text(path.read_text().replace('"good"', '" BAD"').replace('"fine"', "null"))
    assert read_field(bag, "status") == ["discarded", "ok", "discarded"]


def test_verdict_overrides_neither_bad_mark_nor_fault(tmp_path, wtumi):
    def add_fault_to_first_stop(t, topic, message):
        if topic == "episode" and t == 0.6:
            message.data = json.dumps(json.loads(message.data) | {"success": False, "reason": "the head turned"})
        return message

    verdicts = [make_verdict(0.65, episode_start=0, success=True)]
    bag = write_bag(tmp_path / "bag", markers=THREE_EPISODES, edit=add_fault_to_first_stop, extra_messages=verdicts)
    wtumi("data", "mark", bag, "bad", 1, "--note", "cable")
    wtumi("data", "mark", bag, "success", 0, 1)
    wtumi("data", "mark", bag, "failure", 2)
    assert read_field(bag, "exclusion_reason") == [
        "marked as failed: the head turned",
        "discarded (marked as bad: cable)",
        "marked as failed",
    ]
    assert read_field(bag, "success") == [True, True, False]
    wtumi("data", "mark", bag, "good", 0, 1, 2)
    assert read_field(bag, "exclusion_reason") == [None, None, "marked as failed"]


def test_copied_file_keeps_annotations_when_another_file_is_added(bag, tmp_path, wtumi):
    directory = tmp_path / "uploads"
    directory.mkdir()
    first_file = shutil.copy(get_storage_file(bag), directory / "monday_0.mcap")
    wtumi("data", "mark", first_file, "bad", 0)
    shutil.copy(first_file, directory / "tuesday_0.mcap")
    assert read_field(directory, "status")[::3] == ["discarded", "ok"]


def test_bag_without_metadata_can_be_renamed_with_its_annotations(bag, tmp_path, wtumi):
    killed_bag = tmp_path / "killed"
    killed_bag.mkdir()
    shutil.copy(get_storage_file(bag), killed_bag / "killed_0.mcap")
    wtumi("data", "mark", killed_bag, "bad", 0)
    (tmp_path / "killed.marks.json").rename(tmp_path / "renamed.marks.json")
    assert read_field(killed_bag.rename(tmp_path / "renamed"), "status")[0] == "discarded"


@pytest.mark.parametrize(
    ("has_metadata", "expected_path"), [(True, "old.marks.json"), (False, "old/old.mcap.marks.json")]
)
def test_bag_with_unnumbered_storage_file_keeps_annotations_path(tmp_path, wtumi, has_metadata, expected_path):
    bag = write_bag(tmp_path / "old")
    assert (bag / "old.mcap").is_file()
    if not has_metadata:
        (bag / "metadata.yaml").unlink()
    wtumi("data", "mark", bag, "bad", 0)
    assert (tmp_path / expected_path).is_file()
    assert [annotation.data for annotation in read_annotations(bag).values()] == ["bad"]


def test_bag_without_markers_can_be_annotated(tmp_path, wtumi):
    bag = write_bag(tmp_path / "bag", markers=())
    wtumi("data", "mark", bag, "bad", 0)
    assert read_field(bag, "status") == ["discarded"]


def test_annotations_do_not_apply_to_new_bag_with_same_name_and_stamps(bag, wtumi):
    def move_left_hand(t, topic, message):
        return make_pose_message(t, [0.3, 0.1, 0.1], [0, 0, 0, 1]) if topic == "hands/left/measured" else message

    wtumi("data", "mark", bag, "bad", 1)
    shutil.rmtree(bag)
    report = wtumi("data", "inspect", write_bag(bag, markers=THREE_EPISODES, edit=move_left_hand))
    assert [episode["status"] for episode in report["episodes"]] == ["ok", "ok", "ok"]
    assert "another recording" in report["notes"][0]


@pytest.mark.parametrize(
    ("old", "new", "expected_cause"),
    [
        ('"bad"', '"badd"', "unknown data 'badd'; did you mean 'bad'?"),
        ('"format": 1', '"format": 2', "format"),
        ("}", "", ""),
        ("note", "notes", "unknown key 'notes'; did you mean 'note'?"),
    ],
)
def test_invalid_annotations_are_neither_ignored_nor_overwritten(bag, wtumi, old, new, expected_cause):
    wtumi("data", "mark", bag, "bad", 1)
    path = get_annotations_path(bag)
    invalid_text = path.read_text().replace(old, new)
    path.write_text(invalid_text)
    for command in (("data", "inspect", bag), ("data", "mark", bag, "bad", 0)):
        message = wtumi(*command, fails=True)
        assert f"{path} cannot be used" in message
        assert expected_cause in message
    assert path.read_text() == invalid_text
