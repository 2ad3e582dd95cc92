"""One trial of a scripted person who wears the pads. No controller takes part."""

import math

from wtumi_core.signals import ControlStatus, State
from wtumi_force.estimator import PadEstimator
from wtumi_sim.human_simulator import HumanSimulator
from wtumi_sim.scene import TIMESTEP_S
from wtumi_sim.world import SLOW_PERIOD_STEPS, TACTILE_PERIOD_STEPS
from wtumi_trials.demonstrators.human import ScriptedHuman
from wtumi_trials.demonstrators.initial_grasp import compute_forearm_poses
from wtumi_trials.rollout.callback import RolloutCallback
from wtumi_trials.rollout.config import RolloutConfig
from wtumi_trials.rollout.sequencer import SETUP_TIMEOUT_S, TrialResult, judge_trial
from wtumi_trials.task import Task

_TRACKING_RATE_HZ = 90.0  # of a headset
_SETTLING_TIME_S = 1.0  # for which the person holds the object before the start


class _HumanSensors:
    """Reads a simulated person's pads and trackers, and passes the readings to a callback."""

    def __init__(self, config: RolloutConfig, simulator: HumanSimulator, callback: RolloutCallback, walks: bool):
        self._simulator = simulator
        self._callback = callback
        self._walks = walks
        self._tracking_sample_count = 0
        self._estimators = {
            name: PadEstimator(config.rig.pads[name], config.parameters.force, simulator.calibrations.get(name))
            for name in simulator.pads
        }

    @property
    def has_baselines(self) -> bool:
        return all(estimator.baseline is not None for estimator in self._estimators.values())

    def step(self) -> None:
        tactile_frames = self._simulator.step() or {}
        now = self._simulator.time
        for name, raw in tactile_frames.items():
            estimator = self._estimators[name]
            self._callback.on_pad(now, name, raw, estimator, estimator.update(raw))
        sample_count = int(now * _TRACKING_RATE_HZ)
        if sample_count > self._tracking_sample_count:
            self._tracking_sample_count = sample_count
            self._callback.on_hands(now, self._simulator.measure_hand_poses(), None)
            if self._walks:
                self._callback.on_plate(now, self._simulator.measure_plate_pose())


def run_human_rollout(
    config: RolloutConfig, task: Task, seed: int, human: ScriptedHuman, callback: RolloutCallback, hard: bool = False
) -> TrialResult:
    """Run one trial of a scripted person, and return its result.

    Args:
        config: Gives the pads and their settings.
        task: The object and the rule of success.
        seed: Selects the object, the sensors' errors and the disturbances.
        human: Moves the hands and the base.
        callback: Receives the readings, and the states `grasped` and `active`.
        hard: Whether to draw from the task's hard ranges.
    """
    forearm_poses = compute_forearm_poses(task, config.rig, config.parameters.joint)
    simulator = HumanSimulator(config.rig, seed, hard, task.thing, forearm_poses)
    sensors = _HumanSensors(config, simulator, callback, task.walks)
    truth = simulator.get_truth()
    simulator.set_hand_targets(human.compute_hand_targets(0.0, 0.0, truth), teleport=True)
    is_object_presented = False
    start_time = math.inf
    while truth.elapsed < human.timing.duration - 1e-6:
        sensors.step()
        if simulator.step_count % TACTILE_PERIOD_STEPS or not sensors.has_baselines:
            continue
        if not is_object_presented:
            simulator.present_object()
            is_object_presented = True
        now = simulator.time
        truth = simulator.get_truth()
        simulator.set_hand_targets(human.compute_hand_targets(now, TACTILE_PERIOD_STEPS * TIMESTEP_S, truth))
        simulator.base.target_velocity = human.velocity
        if simulator.step_count % SLOW_PERIOD_STEPS:
            continue
        callback.on_truth(now, truth, simulator)
        if human.has_touched_object and start_time == math.inf:
            start_time = now + _SETTLING_TIME_S
            callback.on_status(now, ControlStatus(State.GRASPED, stamp=now))
        elif now >= start_time and truth.elapsed == 0:
            simulator.remove_support()
            callback.on_status(now, ControlStatus(State.ACTIVE, stamp=now))
        elif start_time == math.inf and now > SETUP_TIMEOUT_S:
            return judge_trial(task, truth, "the hands did not find the object")
    return judge_trial(task, truth)
