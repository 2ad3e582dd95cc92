"""Batch trials of the bundled ball policy."""

import dataclasses

import numpy as np
import pytest

from wtumi_core.signals import State
from wtumi_trials.evaluation.policy import EvaluationConfig, run_policy_trial
from wtumi_trials.rollout.command_sources import PolicyCommandSource
from wtumi_trials.rollout.runner import Rollout

FAULT_TIME_S = 1.0


def test_bundled_policy_succeeds_and_admittance_centers_contact(wtumi):
    arguments = ("eval", "--task", "ball", "--trials", 1, "--seed", 90_000, "--workers", 1)
    with_admittance = wtumi(*arguments)
    without_admittance = wtumi(*arguments, "--no-admittance")
    assert with_admittance["success_rate"] == 1
    assert with_admittance["force_rmse_n"] < 2
    assert with_admittance["accel_mps2"] < 1.5
    assert with_admittance["drift_mm"] < without_admittance["drift_mm"]


def test_trial_is_deterministic_and_depends_on_touch(robot, ball, policy, parameters):
    evaluation = EvaluationConfig(policy, parameters.planner, plan_delay=0.01)
    first = run_policy_trial(robot, ball, evaluation, seed=5, duration=2)
    second = run_policy_trial(robot, ball, evaluation, seed=5, duration=2)
    blanked = run_policy_trial(robot, ball, dataclasses.replace(evaluation, blank_touch=True), seed=5, duration=2)
    assert first == second
    assert blanked["force_rmse_n"] > first["force_rmse_n"]


def test_policy_succeeds_smoothly_with_slow_planner(robot, ball, policy, parameters):
    trial = run_policy_trial(robot, ball, EvaluationConfig(policy, parameters.planner, plan_delay=0.1), seed=90_001)
    assert trial["success"]
    assert trial["accel_mps2"] < 1.5


@pytest.mark.parametrize(
    ("fault", "expected_reason"), [("silent", "plans stopped arriving"), ("nan", "a plan is malformed or not finite")]
)
def test_planner_fault_holds_with_its_reason_and_keeps_grip(robot, ball, policy, parameters, fault, expected_reason):
    rollout = Rollout(robot, ball, 3, PolicyCommandSource(policy, parameters.planner, plan_delay=0.01))
    stack = rollout.stack
    add_plan = stack.add_plan

    def add_faulty_plan(now, plan):
        if now - stack.status.stamp < FAULT_TIME_S:
            add_plan(now, plan)
        elif fault == "nan":
            add_plan(now, plan._replace(poses=plan.poses * np.nan))

    stack.add_plan = add_faulty_plan
    while rollout.result is None:
        rollout.step()
    assert stack.status.state == State.HOLDING
    assert rollout.result.reason == f"holding: {expected_reason}"
    assert rollout.simulator.get_truth().elapsed < FAULT_TIME_S + 0.5
    for _ in range(2500):  # the motors keep the last command
        rollout.simulator.step()
    truth = rollout.simulator.get_truth()
    assert truth.sag_mm < 30
    assert sum(force for _, _, force in truth.touches.values()) > 15
