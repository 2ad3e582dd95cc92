import contextlib
import shutil
import sqlite3

import pytest

from support.bag_checks import assert_closed_form_signals, read_file_contents, read_statuses
from support.synthetic_bags import to_stamp_ns, write_bag
from wtumi_data.bag.storage import find_bags
from wtumi_data.episodes.loader import read_episodes


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"storage": "SQLITE3"},
        {"compression": "FILE"},
        {"storage": "SQLITE3", "compression": "MESSAGE"},
        {"prefix": "/lab/g1/"},
    ],
    ids=str,
)
def test_storage_formats_decode_to_closed_form_signals(tmp_path, options):
    assert_closed_form_signals(write_bag(tmp_path / "a bag é", **options))


def test_nested_bags_are_read_once_in_natural_order_and_left_unchanged(tmp_path):
    second_run = write_bag(tmp_path / "day 1/run_2")
    tenth_run = write_bag(tmp_path / "day 1/run_10")
    (second_run / "metadata.yaml").unlink()
    shutil.copy(second_run / "run_2.mcap", tmp_path / "single.mcap")
    original_contents = read_file_contents(tmp_path)
    assert [episode.bag for episode in read_episodes([tmp_path, tenth_run])] == [tmp_path, second_run, tenth_run]
    assert read_file_contents(tmp_path) == original_contents


def test_find_bags_treats_numbered_files_as_separate_bags(tmp_path):
    files = [tmp_path / f"take_{number}.mcap" for number in (1, 2, 3)]
    for file in files:
        file.touch()
    assert [bag.parts for bag in find_bags([tmp_path])] == [(file,) for file in files]


def test_write_ahead_log_of_killed_sqlite_recorder_is_read_and_left_unchanged(tmp_path):
    source = write_bag(tmp_path / "source", storage="SQLITE3") / "source.db3"
    with contextlib.closing(sqlite3.connect(source, isolation_level=None)) as database:
        rows = database.execute("DELETE FROM messages WHERE timestamp > ? RETURNING *", [to_stamp_ns(1)]).fetchall()
        database.executescript("PRAGMA journal_mode=WAL; PRAGMA wal_autocheckpoint=0; BEGIN")
        database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", rows)
        database.execute("COMMIT")
        bag = shutil.copytree(source.parent, tmp_path / "killed")
    original_contents = read_file_contents(bag)
    assert read_statuses(bag) == [("ok", 2.0)]
    assert read_file_contents(bag) == original_contents


def test_truncated_last_sqlite_part_keeps_earlier_parts(tmp_path):
    bag = write_bag(tmp_path / "run_0", storage="SQLITE3")
    (bag / "run_1.db3").write_bytes((bag / "run_0.db3").read_bytes()[:2000])
    warnings = []
    assert read_statuses(bag, warnings) == [("ok", 2.0)]
    assert "run_1.db3 is damaged" in warnings[0]
