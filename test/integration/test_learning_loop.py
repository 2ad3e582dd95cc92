"""Collection, inspection, replay, training, evaluation and the API's examples, on one scripted recording."""

import re
import runpy
import sys
from pathlib import Path

import pytest

import wtumi as api
from wtumi_planner.checkpoint import PolicyCheckpoint

EXAMPLES = Path(__file__).parents[2] / "docs/examples"
SEED = 7


@pytest.fixture(scope="module")
def bag_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("loop") / "my démos"
    api.collect_episodes(path, task="ball", episode_count=2, seed=SEED, worker_count=1)
    return path


@pytest.fixture
def run_example(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_collected_episodes_are_usable_and_differ(wtumi, bag_path):
    episodes = wtumi("data", "inspect", bag_path)["episodes"]
    assert [episode["status"] for episode in episodes] == ["ok", "ok"]
    assert [episode["mode"] for episode in episodes] == ["teleop", "teleop"]
    assert [round(episode["duration_s"]) for episode in episodes] == [15, 15]
    assert episodes[0]["mean_force_n"] != episodes[1]["mean_force_n"]


def test_replay_succeeds_on_recorded_object(wtumi, bag_path):
    assert wtumi("eval", "--replay", bag_path, "--trials", 1, "--seed", SEED)["success_rate"] == 1


def test_barely_trained_policy_records_setup_and_fails_with_reason(wtumi, bag_path, tmp_path, rig):
    policy_directory = tmp_path / "ma politique é"
    wtumi("train", bag_path, "-o", policy_directory, "--steps", 5)
    assert PolicyCheckpoint.load(policy_directory).setup == rig.get_setup("sim") | {"admittance": {}}
    report = wtumi("eval", "--policy", policy_directory, "--trials", 1)
    assert report["success_rate"] == 0
    assert report["trials"][0]["reason"]


def test_example_predicts_forces_of_recorded_episode(run_example, bag_path):
    output = run_example("run_policy_on_episode.py", "ball", bag_path)
    (episode, _) = api.load_episodes(bag_path)
    assert float(re.search(r"([\d.]+) N", output)[1]) < 0.5 * episode.forces.std()


def test_example_policy_succeeds_in_environment(run_example):
    assert run_example("run_policy_in_environment.py", "ball", 1) == "seed 1000: success\n"


def test_example_controller_reaches_target_force(run_example):
    output = run_example("custom_controller.py", 10)
    assert float(re.search(r"([\d.]+) N", output)[1]) == pytest.approx(10, abs=0.5)
