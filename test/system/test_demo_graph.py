"""`wtumi demo`, which runs one trial of the deploy graph in real time."""

import json

import pytest
from matplotlib.image import imread

from support.live_graphs import run_wtumi
from wtumi_trials.evaluation.policy import EvaluationConfig, run_policy_trial

pytestmark = pytest.mark.live
PLAN_DELAY_S = 0.01


def test_demo_succeeds_and_agrees_with_batch_trial(tmp_path, robot, ball, policy, parameters):
    existing_file = tmp_path / "wtumi_demo.png"
    existing_file.write_text("an earlier image")
    process = run_wtumi("demo", "--json", cwd=tmp_path)
    assert process.returncode == 0, process.stderr
    live_result = json.loads(process.stdout)
    assert live_result["success"]
    assert live_result["planner_hz"] > 0
    assert live_result["console"].startswith("http://127.0.0.1:")
    assert live_result["console"] in process.stderr
    assert imread(live_result["picture"]).std() > 0.1
    assert existing_file.read_text() == "an earlier image"

    evaluation_config = EvaluationConfig(policy, parameters.planner, PLAN_DELAY_S)
    batch_result = run_policy_trial(robot, ball, evaluation_config, live_result["seed"])
    assert batch_result["success"]
    assert live_result["rotation_deg"] == pytest.approx(batch_result["rotation_deg"], abs=15)
    assert live_result["sag_mm"] == pytest.approx(batch_result["sag_mm"], abs=10)
