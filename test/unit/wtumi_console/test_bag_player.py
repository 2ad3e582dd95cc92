"""The bag player's playback and annotations, without a browser."""

import contextlib

import pytest

from support.synthetic_bags import write_bag
from wtumi_console.bag_player import BagPlayer
from wtumi_console.server import ConsoleServer
from wtumi_data.bag.snapshot import create_message_index_loader
from wtumi_data.episodes.loader import read_episodes


@pytest.fixture
def player(tmp_path, rig):
    bags = [write_bag(tmp_path / "bag")]
    with contextlib.closing(ConsoleServer(0, "test")) as server:
        yield BagPlayer(server, rig, list(read_episodes(bags)), None, create_message_index_loader(bags, None))


def test_player_plots_measured_force_at_seek_time(player):
    player._on_seek(0.5)
    player.step()
    times, measured_forces, _, cursor_forces = player._tactile_panel._plots[0].data
    cursor_index = times.searchsorted(0.5)
    assert measured_forces[cursor_index] == pytest.approx(10, abs=0.05)  # the peak of the bag's left force
    assert cursor_forces[cursor_index] == measured_forces[cursor_index]


def test_player_stores_and_removes_annotation(player):
    (episode,) = player.episodes
    player._on_annotate("Bad")
    assert [stored.status for stored in read_episodes([episode.bag])] == ["discarded"]
    assert player.episodes[0].status == "discarded"
    player._on_annotate("Unmark")
    assert player.episodes[0].status == "ok"
