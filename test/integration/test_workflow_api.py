"""`collect_episodes`, `train_policy` and `evaluate_policy`, as a script calls them."""

import runpy
import sys
from pathlib import Path

import pytest

from support.synthetic_bags import write_bag
from wtumi import WtumiError, collect_episodes, evaluate_policy, train_policy
from wtumi_planner.checkpoint import BUNDLED_POLICIES_DIRECTORY

EXAMPLE_SCRIPT = Path(__file__).parents[2] / "docs/examples/train_from_script.py"


def test_example_script_collects_trains_and_evaluates(tmp_path, monkeypatch, capsys):
    sizes = ["--episodes", "1", "--steps", "1", "--trials", "1"]
    monkeypatch.setattr(sys, "argv", [str(EXAMPLE_SCRIPT), str(tmp_path), *sizes])
    runpy.run_path(str(EXAMPLE_SCRIPT), run_name="__main__")
    assert " of 1 trials succeeded on the task ball." in capsys.readouterr().out
    assert (tmp_path / "policy/policy.json").is_file()


def test_train_policy_returns_warnings_and_prints_nothing(tmp_path, capfd):
    write_bag(tmp_path / "demonstration")
    write_bag(tmp_path / "deployment", session={"mode": "deploy"})
    bags = [str(tmp_path / "demonstration"), tmp_path / "deployment"]
    result = train_policy(bags, str(tmp_path / "policy"), step_count=1, device="cpu")
    assert result.policy_directory == tmp_path / "policy"
    assert result.report["steps"] == 1
    (warning,) = result.warnings
    assert "its mode is deploy" in warning
    assert capfd.readouterr() == ("", "")


def test_evaluate_policy_returns_typed_trials_and_prints_nothing(tmp_path, capfd):
    # A trial of 0.5 s is too short to rotate the ball.
    task_file = tmp_path / "short.py"
    task_file.write_text(
        "import dataclasses\n"
        "from wtumi_trials.task import load_task\n"
        "TASK = dataclasses.replace(load_task('ball'), duration=0.5)\n"
    )
    result = evaluate_policy(BUNDLED_POLICIES_DIRECTORY / "ball", task=task_file, trial_count=1, seed=7)
    (trial,) = result.trials
    assert (result.task, result.success_rate, result.warnings) == ("short.py", 0, [])
    assert (trial.seed, trial.success) == (7, False)
    assert trial.metrics["mean_force_n"] == result.medians["mean_force_n"]
    assert result.to_dict()["task"] == "short.py"
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("function", "positional", "keywords", "message"),
    [
        (collect_episodes, ["bag"], {"episode_count": 0}, "episode_count is 0"),
        (collect_episodes, ["bag"], {"mode": "teleops"}, "did you mean 'teleop'"),
        (collect_episodes, ["bag"], {"task": "pilow"}, "did you mean 'pillow'"),
        (collect_episodes, ["bag"], {"mode": "human", "legs": True}, "no lower-body policy"),
        (collect_episodes, ["bag"], {"worker_count": 0}, "worker_count is 0"),
        (train_policy, ["bag", "policy"], {"preset": "smal"}, "did you mean 'small'"),
        (train_policy, ["bag", "policy"], {"step_count": 1.5}, "step_count is 1.5"),
        (train_policy, ["bag", "policy"], {"learning_rate": 5.0}, "learning_rate"),
        (train_policy, ["bag", "policy"], {}, "does not exist"),
        (evaluate_policy, [], {"seed": -1}, "seed is -1"),
        (evaluate_policy, [], {"walk_speed_mps": 2}, "walk_speed_mps is 2"),
        (evaluate_policy, [], {"video_file": "trials.avi"}, r"\.mp4"),
        (evaluate_policy, [], {"server": "ws://127.0.0.1:1", "flow_steps": 2}, "only to a local policy"),
    ],
)
def test_invalid_argument_raises_before_writing(function, positional, keywords, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(WtumiError, match=message):
        function(*positional, **keywords)
    assert not list(tmp_path.iterdir())
