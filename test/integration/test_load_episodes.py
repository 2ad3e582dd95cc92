"""`wtumi.load_episodes`, and the example that uses it."""

import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support.synthetic_bags import (
    EPOCH_NS,
    GRIDS,
    SIDES,
    TARGET_OFFSET,
    TWO_EPISODES,
    compute_force,
    compute_position,
    make_velocity_commands,
    make_verdict,
    write_bag,
)
from wtumi.api.episodes import load_episodes
from wtumi.config import get_rig_path
from wtumi_core.errors import WtumiError

EXAMPLE_PATH = Path(__file__).parents[2] / "docs/examples/plot_bag.py"


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return write_bag(tmp_path_factory.mktemp("bags") / "bag", markers=TWO_EPISODES)


def make_gap_in_second_episode(faulty_topic):
    return lambda t, topic, message: None if topic == faulty_topic and 1.5 < t < 2 else message


def test_episode_has_metadata_and_closed_form_signals(bag):
    _, episode = load_episodes(bag)
    assert (episode.bag, episode.index, episode.mode, episode.task) == (bag, 1, "teleop", "ball")
    assert episode.usable is True
    assert episode.exclusion_reason is None
    assert episode.start_ns == EPOCH_NS + 1_200_000_000
    assert episode.times == pytest.approx(0.02 * np.arange(50))
    for index, side in enumerate(SIDES):
        positions = compute_position(1.2 + episode.times, side)
        assert episode.forces[:, index] == pytest.approx(compute_force(1.2 + episode.times, side), abs=1e-3)
        assert episode.hand_poses[:, index, :3] == pytest.approx(positions, abs=1e-5)
        assert episode.hand_targets[:, index, :3] == pytest.approx(positions + TARGET_OFFSET, abs=1e-5)
    assert episode.hand_poses.shape == (50, 2, 7)
    assert {pad: counts.shape for pad, counts in episode.tactile.items()} == {
        pad: (50, *grid) for pad, grid in GRIDS.items()
    }


def test_paths_can_be_strings_paths_or_iterables(bag):
    for paths in (str(bag), bag.parent, [str(bag)], (bag, bag.parent), bag.glob("*.mcap")):
        assert [episode.index for episode in load_episodes(paths)] == [0, 1]


def test_rejected_episode_has_reason_and_empty_arrays(tmp_path):
    bag = write_bag(tmp_path / "bag", markers=TWO_EPISODES, edit=make_gap_in_second_episode("force/left"))
    _, episode = load_episodes(bag)
    assert not episode.usable
    assert "force/left has a gap" in episode.exclusion_reason
    assert episode.forces.shape == (0, 2)
    assert episode.hand_poses.shape == (0, 2, 7)
    assert episode.hand_targets is None


def test_human_episodes_have_same_usability_before_and_after_labeling(tmp_path, wtumi):
    def move_out_of_reach(t, topic, message):
        if topic == "hands/left/measured" and t > 1.5:
            message.pose.position.x += 0.7
        return message

    bag = write_bag(tmp_path / "bag", markers=TWO_EPISODES, session={"mode": "human"}, edit=move_out_of_reach)
    episode, infeasible_episode = load_episodes(bag)
    assert episode.usable
    assert episode.exclusion_reason is None
    assert episode.hand_targets is None
    assert not infeasible_episode.usable
    assert "infeasible" in infeasible_episode.exclusion_reason
    rig_path = tmp_path / "rig.yaml"
    rig_path.write_text(get_rig_path(None).read_text().replace("[0.13, ", "[-0.3, "))
    assert not load_episodes(bag, rig_file=str(rig_path))[0].usable

    wtumi("correct", "apply", bag, "--method", "constant")
    episode, infeasible_episode = load_episodes(bag)
    assert episode.usable
    assert not infeasible_episode.usable
    translations = (episode.hand_targets - episode.hand_poses)[10:-10, :, :3]  # smoothing distorts both ends
    assert np.abs(translations - TARGET_OFFSET).max() < 1e-3


def test_usable_agrees_with_training_dataset(tmp_path, wtumi, monkeypatch):
    monkeypatch.setitem(GRIDS, "left_forearm", (16, 26))
    monkeypatch.setitem(GRIDS, "right_forearm", (16, 26))
    commands = make_velocity_commands(lambda t: (0.2, 0, 0))
    failure = make_verdict(1.1, episode_start=0, success=False)
    directory = tmp_path / "bags"

    def add_bag(name, mode="teleop", extra_messages=commands, edit=None):
        session = {"mode": mode, "walks": True, "pads": "forearms"}
        write_bag(directory / name, markers=TWO_EPISODES, session=session, edit=edit, extra_messages=extra_messages)

    add_bag("deployed", mode="deploy")
    add_bag("failed", extra_messages=[*commands, failure])
    add_bag("forearm_gap", edit=make_gap_in_second_episode("tactile/left_forearm/raw"))
    add_bag("no_velocity", extra_messages=[])
    add_bag("palm_gap", edit=make_gap_in_second_episode("tactile/left_palm/raw"))
    wtumi("data", "mark", directory / "palm_gap", "bad", 0)

    episodes = load_episodes(directory)
    report = wtumi("data", "export", directory, "-o", tmp_path / "export")  # it builds the same dataset as `train`
    usable_episodes = [(episode.bag.name, episode.index) for episode in episodes if episode.usable]
    assert usable_episodes == [("failed", 1), ("forearm_gap", 0), ("palm_gap", 1)]
    assert report["episodes"] == len(usable_episodes)
    assert report["skipped"] == [
        f"{episode.bag}, episode {episode.index}: {episode.exclusion_reason}"
        for episode in episodes
        if not episode.usable
    ]
    assert [episode.usable for episode in load_episodes(directory / "forearm_gap", pads="palms")] == [True, True]


def test_unreadable_bag_raises_unless_skipped_with_warning(bag, tmp_path):
    empty_bag = tmp_path / "empty.mcap"
    empty_bag.touch()
    with pytest.raises(WtumiError, match=r"empty\.mcap is empty"):
        load_episodes([bag, empty_bag])
    with pytest.warns(UserWarning) as records:
        assert len(load_episodes([empty_bag, bag], skip_unreadable=True)) == 2
    assert [str(record.message) for record in records] == [f"not read: {empty_bag} is empty"]


def test_invalid_arguments_are_named(bag, tmp_path):
    with pytest.raises(WtumiError, match="missing does not exist"):
        load_episodes(tmp_path / "missing")
    with pytest.raises(WtumiError, match="unknown pads 'palm'; did you mean 'palms'"):
        load_episodes(bag, pads="palm")


def test_loading_labeled_bag_imports_no_optional_dependency(tmp_path, wtumi):
    bag = write_bag(tmp_path / "bag", session={"mode": "human"})
    wtumi("correct", "apply", bag, "--method", "constant")
    script = "import sys, wtumi; assert wtumi.load_episodes(sys.argv[1])[0].usable; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, bag], text=True).split()
    assert not {"torch", "matplotlib", "mujoco", "rclpy", "PIL", "jinja2", "dtaidistance"} & set(modules)


def test_plot_example_writes_png(bag, tmp_path, monkeypatch):
    output_path = tmp_path / "plot.png"
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setattr(sys, "argv", [str(EXAMPLE_PATH), str(bag), str(output_path)])
    runpy.run_path(str(EXAMPLE_PATH), run_name="__main__")
    with Image.open(output_path) as image:
        assert image.format == "PNG"
        assert image.size == (900, 500)  # two episodes
