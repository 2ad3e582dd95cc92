"""Users' task files, through the command line."""

import re
from pathlib import Path

import pytest

from wtumi.bringup.graph_builder import build_graph

MANUAL_PAGE = Path(__file__).parents[2] / "docs/tasks.md"

MODIFIED_BALL_TEMPLATE = """import dataclasses
from wtumi_trials.task import load_task
TASK = dataclasses.replace(load_task("ball"), duration=0.1, {})"""


def test_manual_example_can_be_collected_replayed_and_launched(tmp_path, wtumi):
    (source,) = re.findall(r"```python\n(.*?)```", MANUAL_PAGE.read_text(), re.S)
    task_path = tmp_path / "my bärrel.py"
    task_path.write_text(source)
    bag = tmp_path / "bag"
    assert wtumi("collect", "--task", task_path, "--episodes", 2, "--workers", 2, "-o", bag)["discarded"] == []
    assert "name it with --task" in wtumi("eval", "--replay", bag, fails=True)
    assert wtumi("eval", "--replay", bag, "--task", task_path, "--trials", 1)["rotation_deg"] > 30
    node_parameters = build_graph("teleop", {"task": str(task_path)}).node_parameters
    assert node_parameters["sim"]["task_file"] == str(task_path)
    assert node_parameters["episodes"]["task"] == task_path.name


@pytest.mark.parametrize(
    ("source", "expected_message"),
    [
        (None, "does not exist"),
        ("task = 1", "must set TASK"),
        ("import math\nTASK = math.tua", "line 2: AttributeError"),
        ("TASK = (", "SyntaxError"),
        (MODIFIED_BALL_TEMPLATE.format("rule=lambda truth: truth.rotation_deg > 30"), "the rule gave False"),
        (MODIFIED_BALL_TEMPLATE.format("rule=lambda truth: truth.rotation"), "line 3: AttributeError"),
        (MODIFIED_BALL_TEMPLATE.format("grasp_force=-5"), "line 3: grasp_force is -5"),
        ("from wtumi_sim.conditions import Variation\nVariation(0.1, 0.3)", "line 2: mass is 0.3"),
    ],
    ids=["missing", "no_task", "exception", "syntax", "rule_result", "rule_exception", "grasp_force", "variation"],
)
def test_faulty_task_file_is_reported_and_nothing_is_recorded(tmp_path, wtumi, source, expected_message):
    task_path = tmp_path / "task.py"
    if source:
        task_path.write_text(source)
    bag = tmp_path / "bag"
    assert expected_message in wtumi("collect", "--task", task_path, "--workers", 1, "-o", bag, fails=True)
    assert not bag.exists()
