"""The built-in tasks with their scripted demonstrators and their bundled policies."""

import dataclasses

import numpy as np
import pytest

from wtumi.bringup.graph_builder import build_graph
from wtumi.config import load_policy_or_bundled
from wtumi_core import geometry, names
from wtumi_core.defaults import PARAMETER_FILE
from wtumi_experiments.reproduction.tables import BUNDLED_POLICY_STEPS
from wtumi_trials.demonstrators.human import ScriptedHuman
from wtumi_trials.demonstrators.initial_grasp import compute_grasp_parameters
from wtumi_trials.replay.trajectory import ReplayTrajectory
from wtumi_trials.rollout.callback import RolloutCallback
from wtumi_trials.rollout.command_sources import ReplayCommandSource, TeleopCommandSource
from wtumi_trials.rollout.human_runner import run_human_rollout
from wtumi_trials.rollout.runner import run_rollout
from wtumi_trials.task import BUILT_IN_TASKS, load_task


class SqueezeRecorder(RolloutCallback):
    def on_hands(self, now, measured, target):
        self.measured_poses = measured

    def on_truth(self, now, truth, world):
        self.total_force = sum(truth.touches.get(palm, [0] * 3)[2] for palm in names.PALMS)


class VelocityRecorder(RolloutCallback):
    def __init__(self):
        self.velocities = []

    def on_walk(self, now, velocity):
        self.velocities.append(velocity)


def run_teleop_trial(robot, task, seed, callbacks=(), **options):
    source = TeleopCommandSource(robot.rig, task)
    config = robot.with_grasp(compute_grasp_parameters(task, robot.rig, robot.parameters.joint))
    return run_rollout(config, task, seed, source, callbacks, **options)


@pytest.mark.parametrize("task_name", ["pillow", "bucket", "beam", "table"])
def test_both_demonstrators_succeed(robot, task_name):
    task = load_task(task_name)
    if task.walks:  # The first meter of the route is sufficient.
        task = dataclasses.replace(task, duration=8, rule=dataclasses.replace(task.rule, min_followed_m=0.5))
    assert run_teleop_trial(robot, task, 90_000).reason == ""
    human = ScriptedHuman(robot.rig, task, 90_000)
    assert run_human_rollout(robot, task, 90_000, human, RolloutCallback()).reason == ""


@pytest.mark.parametrize("seed", [4, 215, 236])
def test_pillow_grasp_succeeds_with_pad_reading_below_one_newton(robot, seed):
    task = dataclasses.replace(load_task("pillow"), duration=0.02, rule=lambda _: "")
    assert run_teleop_trial(robot, task, seed).reason == ""


def test_replaying_measured_poses_loses_grip_force(robot, ball, parameters):
    """Grip force comes from the PD position error, so commanding the measured poses presses far less."""

    def hold_targets(targets):
        trajectory = ReplayTrajectory(np.array([targets] * 2), np.zeros((2, 2)))
        config = robot.with_admittance(parameters.without_admittance().admittance)
        recorder = SqueezeRecorder()
        run_rollout(config, ball, 2, ReplayCommandSource(trajectory), [recorder], duration=1.5)
        return recorder

    commanded = hold_targets(geometry.move_along_normal(np.reshape(robot.parameters.joint.grasp_poses, (2, 7)), 0.015))
    assert commanded.total_force > 12
    assert hold_targets(commanded.measured_poses).total_force < commanded.total_force / 2


def test_velocity_noise_moves_robot_but_is_not_recorded(robot):
    beam = load_task("beam")
    task = dataclasses.replace(beam, teleoperator=dataclasses.replace(beam.teleoperator, following=(0, 0, 0)))
    recorder = VelocityRecorder()
    assert run_teleop_trial(robot, task, 1, [recorder], duration=1.0).carried_m == 0
    assert 0.02 < run_teleop_trial(robot, task, 1, [recorder], duration=1.0, velocity_noise=True).carried_m < 0.3
    assert recorder.velocities
    assert not np.any(recorder.velocities)


@pytest.mark.parametrize("task_name", ["pillow", "bucket"])
def test_bundled_policy_rotates_object(wtumi, task_name):
    report = wtumi("eval", "--task", task_name.upper(), "--trials", 1, "--seed", 90_001)
    assert report["success_rate"] == 1
    assert report["rotation_deg"] > 45


def test_bundled_table_policy_follows_partner_on_legs(wtumi, reference_data):
    weights_path = reference_data / "locomotion/falcon_g1_29dof.onnx"
    report = wtumi("eval", "--task", "table", "--legs-weights", weights_path, "--trials", 1, "--seed", 90_001)
    assert report["success_rate"] == 1
    assert report["followed_m"] > 2


def test_bundled_policies_match_tasks_and_total_below_25_mb():
    policies = [load_policy_or_bundled(None, task_name) for task_name in BUILT_IN_TASKS]
    expected = [(task_name, load_task(task_name).walks) for task_name in BUNDLED_POLICY_STEPS]
    assert [(policy.task.name, policy.task.walks) for policy in policies] == expected
    assert sum(policy.weights_path.stat().st_size for policy in policies) < 25e6


def test_task_admittance_overrides_defaults_and_user_config_overrides_task(tmp_path):
    def get_centroid_gain(**arguments):
        return build_graph("deploy", arguments).node_parameters["admittance"]["centroid_gain"]

    config_path = tmp_path / "user.yaml"
    config_path.write_text("admittance: {centroid_gain: 8}")
    assert get_centroid_gain(task="ball") == 8
    assert get_centroid_gain(task="bucket") == 0
    assert get_centroid_gain(task="bucket", config=str(config_path)) == 8
    assert get_centroid_gain(task="bucket", config=str(PARAMETER_FILE)) == 8


def test_misspelled_task_name_gets_suggestion(wtumi):
    assert "did you mean 'pillow'" in wtumi("eval", "--task", "pilow", fails=True)


def test_real_task_name_is_recorded_and_does_not_enable_walking():
    episode_parameters = build_graph("teleop", {"task": "tray"}).node_parameters["episodes"]
    assert episode_parameters["task"] == "tray"
    assert not episode_parameters["walks"]


def test_shadow_mode_disables_walking():
    assert not build_graph("deploy", {"task": "beam", "shadow": "true"}).node_parameters["admittance"]["walk"]
