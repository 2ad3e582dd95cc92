import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wtumi_sim.conditions import Conditions
from wtumi_sim.partner import PARTNER_STIFFNESS_N_PER_M, RouteSegment, sample_route
from wtumi_trials.demonstrators.human import ScriptedHuman
from wtumi_trials.rollout.callback import RolloutCallback
from wtumi_trials.rollout.human_runner import run_human_rollout
from wtumi_trials.task import load_task


class LastTruthRecorder(RolloutCallback):
    def on_truth(self, now, truth, world):
        self.truth = truth


@given(seed=st.integers(0, 2**31), hard=st.booleans())
def test_route_has_pull_push_stop_and_minimum_length(seed, hard):
    variation = load_task("beam").thing.get_variation(hard)
    route = sample_route(seed, variation)
    end_times = np.array([segment.end_time for segment in route])
    velocities = np.array([segment.velocity for segment in route])
    assert set(np.sign(velocities.real[1:])) == {-1, 0, 1}
    assert np.abs(velocities).max() <= variation.speed[1]
    assert np.diff(end_times.clip(max=20), prepend=0) @ np.abs(velocities) >= 2.8


def test_partner_acts_as_spring_on_stationary_carrier(robot, monkeypatch):
    monkeypatch.setattr("wtumi_sim.world.sample_route", lambda *_: [RouteSegment(end_time=1.0, velocity=-0.2 + 0j)])
    beam = load_task("beam")
    task = dataclasses.replace(beam, human=dataclasses.replace(beam.human, following=(0, 0, 0)), duration=4)
    recorder = LastTruthRecorder()
    result = run_human_rollout(robot, task, 1, ScriptedHuman(robot.rig, task, 1), recorder)
    stiffness = PARTNER_STIFFNESS_N_PER_M * Conditions.sample(1, beam.thing.width, beam.thing.plain).stiffness
    assert recorder.truth.lead == pytest.approx([-0.2, 0], abs=0.005)
    assert recorder.truth.pull[0] == pytest.approx(-0.2 * stiffness, rel=0.05)
    assert result.reason == "followed for only 0.00 m"
