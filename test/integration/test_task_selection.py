"""A policy or a bag of a task that is not simulated runs only on a task that the user names."""

import json
import shutil

import pytest

from support.synthetic_bags import write_bag
from wtumi_planner.checkpoint import BUNDLED_POLICIES_DIRECTORY


@pytest.mark.parametrize(("task_name", "expected"), [("box", "has the task 'box'"), ("", "records no task")])
def test_replay_of_unknown_task_requires_task_option(task_name, expected, tmp_path, wtumi):
    bag = write_bag(tmp_path / "bag", session={"task": task_name})
    message = wtumi("eval", "--replay", bag, fails=True)
    assert expected in message
    assert "--task" in message


def test_replay_of_unknown_task_reports_requested_task(tmp_path, wtumi):
    bag = write_bag(tmp_path / "bag", session={"task": "box"})
    assert wtumi("eval", "--replay", bag, "--task", "ball", "--trials", 1)["task"] == "ball"
    assert wtumi("eval", "--bag", bag)["task"] == "box"


@pytest.mark.parametrize("command", ["eval", "demo"])
def test_policy_of_unknown_task_requires_task_option(command, tmp_path, wtumi):
    policy_directory = shutil.copytree(BUNDLED_POLICIES_DIRECTORY / "ball", tmp_path / "policy")
    metadata = json.loads((policy_directory / "policy.json").read_text())
    metadata["task"]["name"] = "box"
    (policy_directory / "policy.json").write_text(json.dumps(metadata))
    message = wtumi(command, "--policy", policy_directory, fails=True)
    assert "has the task 'box'" in message
    assert "--task" in message
