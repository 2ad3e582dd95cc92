"""Recordings of the scripted person, and their replay on the robot."""

import numpy as np
import pytest

from support.simulation import get_human_bag
from wtumi.bringup.graph_builder import build_graph
from wtumi_data.episodes.loader import read_episodes
from wtumi_planner.checkpoint import PolicyCheckpoint
from wtumi_sim.partner import sample_route
from wtumi_trials.task import load_task


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return get_human_bag(tmp_path_factory.getbasetemp())


def test_human_recording_has_noisy_poses_and_no_robot_data(bag):
    episodes = list(read_episodes([bag]))
    assert [(episode.status, episode.mode, episode.frames.targets) for episode in episodes] == [
        ("ok", "human", None)
    ] * 2
    assert "gains" not in episodes[0].setup

    metadata = (bag / "metadata.yaml").read_text()
    assert "measured" in metadata
    assert "target" not in metadata
    assert "joint_states" not in metadata

    # The second difference of white noise has six times its variance.
    position_noise = np.diff(episodes[0].frames.measured[..., :3], n=2, axis=0).std() / np.sqrt(6)
    assert 0.5e-3 < position_noise < 1.2e-3


def test_replay_drops_ball_without_correction_and_succeeds_with_it(bag, wtumi):
    command = ("eval", "--replay", bag, "--trials", 2, "--workers", 1)
    uncorrected = wtumi(*command, "--no-admittance", "--uncorrected")
    corrected = wtumi(*command, "--no-admittance")
    with_admittance = wtumi(*command)
    assert uncorrected["success_rate"] == 0
    assert corrected["success_rate"] == 1
    assert with_admittance["success_rate"] == 1
    assert [trial["seed"] for trial in corrected["trials"]] == [90100, 90101]
    assert with_admittance["replay_force_rmse_n"] < corrected["replay_force_rmse_n"] < 4


def test_force_head_is_more_accurate_than_last_reading(bag, wtumi):
    report = wtumi("eval", "--forces", bag)
    assert report["force head"]["rmse_n"] < report["last reading"]["rmse_n"]
    assert report["last reading"]["lag_ms"] == pytest.approx(210, abs=20)  # This is the middle of the 20 steps.


def test_force_evaluation_rejects_blank_touch(bag, wtumi):
    assert "--blank-touch" in wtumi("eval", "--forces", bag, "--blank-touch", fails=True)


def test_replay_graph_rejects_missing_source_or_episode(bag, wtumi):
    assert "source:=BAG" in wtumi("run", "replay", fails=True)
    assert "no usable episode 5" in wtumi("run", "replay", f"source:={bag}", "episode:=5", fails=True)


def test_replay_graph_passes_hard_to_simulator(bag):
    assert build_graph("replay", {"source": str(bag), "hard": "true"}).node_parameters["sim"]["hard"]


def test_tracked_plate_yields_walking_velocity_and_walking_policy(tmp_path, wtumi):
    bag = tmp_path / "bag"
    wtumi("collect", "--task", "table", "--mode", "human", "--episodes", 1, "--seed", 90_002, "-o", bag)
    wtumi("correct", "apply", bag, "--method", "stiffness")
    wtumi("train", bag, "-o", tmp_path / "policy", "--steps", 1)
    task_metadata = PolicyCheckpoint.load(tmp_path / "policy").task
    assert task_metadata.walks
    assert task_metadata.pads[0] == "left_forearm"

    (episode,) = read_episodes([bag])
    route = sample_route(90_002, load_task("table").thing.plain)
    walking_segments = [segment for segment in route if segment.velocity]
    for segment in walking_segments[:-1]:
        frame_index = round((segment.end_time - 0.3) / 0.02)
        assert episode.frames.velocities[frame_index, 0] == pytest.approx(segment.velocity.real, abs=0.06)
