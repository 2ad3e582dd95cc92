import dataclasses

import numpy as np
import pytest

from wtumi_core import names
from wtumi_core.errors import CommandRejectedError
from wtumi_core.signals import State
from wtumi_trials.rollout.callback import RolloutCallback
from wtumi_trials.rollout.command_sources import CommandSource, TeleopCommandSource
from wtumi_trials.rollout.runner import Rollout, run_rollout


class TorqueRecorder(RolloutCallback):
    def __init__(self):
        self.arm_torques = []

    def on_truth(self, now, truth, world):
        if now > 0.5:  # the arms begin at rest under the robot's own controller
            self.arm_torques.append(world.get_joint_torques()[names.ARM_SLICE])


class ConstantSource(CommandSource):
    mode = "teleop"

    def __init__(self, base_velocity):
        self.base_velocity = base_velocity

    def send_commands(self, now, stack):
        if stack.status.state == State.ACTIVE and self.base_velocity is not None:
            stack.send_hand_command(now, np.array(stack.status.target), self.base_velocity)


def step_until(rollout, condition):
    while not condition():
        assert rollout.result is None, rollout.result
        rollout.step()


def test_driver_torque_limit_applies_to_batch_trial(robot, ball):
    driver = dataclasses.replace(robot.parameters.driver, max_torque=(1.0,) * 7)
    weak_robot = dataclasses.replace(robot, parameters=dataclasses.replace(robot.parameters, driver=driver))
    median_peak_torques = []
    results = []
    for config in (robot, weak_robot):
        recorder = TorqueRecorder()
        results.append(run_rollout(config, ball, 0, TeleopCommandSource(robot.rig, ball), [recorder], duration=0.2))
        median_peak_torques.append(np.median(np.abs(recorder.arm_torques).max(axis=1)))
    assert median_peak_torques[0] > 2.0
    assert median_peak_torques[1] < 1.5
    assert not results[0].reason.startswith("holding")
    assert results[1].reason.startswith("holding")


def test_deploy_mode_rejects_start_without_grasp(robot, ball):
    rollout = Rollout(robot, ball, 0, CommandSource())
    step_until(rollout, lambda: rollout.stack.status.state == State.READY)
    with pytest.raises(CommandRejectedError, match="the policy begins from a grasp"):
        rollout.stack.handle_request(rollout.simulator.time, "start")


def test_base_velocity_is_bounded_and_ends_with_hand_commands(robot, ball):
    source = ConstantSource(np.array([9.0, -9.0, 0.1]))
    rollout = Rollout(robot, ball, 0, source)
    stack = rollout.stack
    step_until(rollout, lambda: stack.get_base_velocity(rollout.simulator.time).any())
    forward_limit, sideways_limit, _ = robot.parameters.g1.max_velocity
    assert stack.status.state == State.ACTIVE
    assert stack.get_base_velocity(rollout.simulator.time).tolist() == [forward_limit, -sideways_limit, 0.1]
    source.base_velocity = None
    step_until(rollout, lambda: stack.status.state == State.HOLDING)
    assert stack.status.reason == "hand commands stopped arriving"
    assert not stack.get_base_velocity(rollout.simulator.time).any()
