import dataclasses

import numpy as np
import pytest

from wtumi_sim.conditions import Conditions
from wtumi_trials.demonstrators.human import ScriptedHuman
from wtumi_trials.rollout.callback import RolloutCallback
from wtumi_trials.rollout.human_runner import run_human_rollout

SAMPLES_PER_CYCLE = 235


class PeakForceRecorder(RolloutCallback):
    def __init__(self):
        self.forces = []

    def on_truth(self, now, truth, world):
        if truth.elapsed:
            self.forces.append(max(force for _, _, force in truth.touches.values()))


def test_grip_increases_with_mass_and_is_unchanged_by_leak(robot, ball, monkeypatch):
    light_conditions = dataclasses.replace(Conditions.sample(90_000, ball.thing.width, ball.thing.plain), mass=0.25)

    def measure_last_cycle_grip(**changes):
        monkeypatch.setattr(Conditions, "sample", lambda *_: dataclasses.replace(light_conditions, **changes))
        recorder = PeakForceRecorder()
        assert run_human_rollout(robot, ball, 0, ScriptedHuman(robot.rig, ball, 0), recorder).success
        return np.mean(recorder.forces[-SAMPLES_PER_CYCLE:])

    light_grip = measure_last_cycle_grip()
    assert measure_last_cycle_grip(mass=0.6) > 1.2 * light_grip
    assert measure_last_cycle_grip(leak=0.02) == pytest.approx(light_grip, rel=0.05)
