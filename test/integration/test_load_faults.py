"""The simulated robot when its load is lost, a pad fails, or a command squeezes too hard.

With WTUMI_TEST_SEEDS=N and `-s`, the load tests run every task on N seeds and print their reaction times.
"""

import dataclasses
import os

import numpy as np
import pytest

from wtumi.config import load_policy_or_bundled
from wtumi_core import geometry, names
from wtumi_core.signals import State
from wtumi_sim.tactile_model import ContactPoint
from wtumi_trials.rollout.callback import RolloutCallback
from wtumi_trials.rollout.command_sources import CommandSource, PolicyCommandSource
from wtumi_trials.rollout.runner import Rollout, run_rollout
from wtumi_trials.task import BUILT_IN_TASKS, load_task

SEED_COUNT = int(os.environ.get("WTUMI_TEST_SEEDS", "0"))
FIRST_SEED = 91_000
MAX_REACTION_TIME_S = 0.7
FALL_ACCELERATION = 150.0  # m/s2; no grip resists this


def get_load_geoms(world):
    return [geom for geom in range(world.model.ngeom) if world._object.owns_geom(geom)]


def remove_load(world):
    model, geoms = world.model, get_load_geoms(world)
    model.geom_contype[geoms] = 0
    model.body_contype[model.geom_bodyid[geoms]] = 0
    model.flex_contype[:] = 0


def drop_load(world):
    """The load is torn downwards out of the grip, until no part of the robot touches it."""
    model = world.model
    bodies = model.flex_nodebodyid if model.nflex else model.geom_bodyid[get_load_geoms(world)[:1]]
    for body in bodies:
        dofs = slice(model.body_dofadr[body], model.body_dofadr[body] + 3)
        world.data.qfrc_applied[dofs] = 0.0, 0.0, -FALL_ACCELERATION * model.body_mass[body]


def is_load_touching_arms(world):
    model = world.model
    for first, second in world.data.contact.geom.tolist():
        for own, other in ((first, second), (second, first)):
            if other >= 0 and world._object.owns_geom(own):
                body_name = model.body(model.geom_bodyid[other]).name
                if any(part in body_name for part in ("palm", "forearm", "wrist", "elbow", "shoulder")):
                    return True
    return False


class LoadFault(RolloutCallback):
    """Removes the load with `inject`, and half a second after the hold presses on the left palm."""

    def __init__(self, inject, start_time):
        self.inject = inject
        self.start_time = start_time
        self.injection_time = None
        self.last_contact_time = None
        self.hold_time = None
        self.statuses = []
        self.targets_after_hold = []
        self.velocities_after_hold = []

    def is_finished(self, now):
        if self.hold_time:
            return now > self.hold_time + 1.0
        return self.injection_time is not None and now > self.injection_time + 3.0

    def on_status(self, now, status):
        self.statuses.append(status)
        if status.fault and not self.hold_time:
            self.hold_time = now

    def on_truth(self, now, truth, world):
        if truth.elapsed >= self.start_time and not self.injection_time:
            self.injection_time = now
            self.last_contact_time = now
            self.inject(world)
        elif self.injection_time and not self.hold_time and is_load_touching_arms(world):
            self.last_contact_time = now
        elif self.hold_time and now > self.hold_time + 0.5:
            world._compute_pad_contacts = lambda: {"left_palm": [ContactPoint(0.0, 0.0, 5.0)]}
            palm = world.data.body("left_palm")
            palm.xfrc_applied[:3] = -5.0 * palm.xmat.reshape(3, 3)[:, 2]

    def on_hands(self, now, measured, target):
        if self.hold_time and now > self.hold_time:
            self.targets_after_hold.append(target)

    def on_walk(self, now, velocity):
        if self.hold_time and now > self.hold_time:
            self.velocities_after_hold.append(velocity)


def create_policy_rollout(robot, task_name, seed, callback):
    policy = load_policy_or_bundled(None, task_name)
    task = load_task(task_name)
    admittance = dataclasses.replace(robot.parameters.admittance, **task.admittance)
    config = robot.with_grasp(policy.get_grasp_parameters()).with_admittance(admittance)
    return Rollout(config, task, seed, PolicyCommandSource(policy, robot.parameters.planner, 0.01), [callback])


LOAD_CASES = [("beam", remove_load), ("pillow", drop_load)]
if SEED_COUNT:
    LOAD_CASES = [(task_name, inject) for task_name in BUILT_IN_TASKS for inject in (remove_load, drop_load)]


@pytest.mark.parametrize(("task_name", "inject"), LOAD_CASES)
def test_lost_load_latches_hold(robot, task_name, inject):
    reaction_times = []
    for seed in range(FIRST_SEED, FIRST_SEED + max(SEED_COUNT, 1)):
        fault = LoadFault(inject, np.random.default_rng(seed).uniform(0.5, 5.5) if SEED_COUNT else 0.7)
        rollout = create_policy_rollout(robot, task_name, seed, fault)
        while not fault.is_finished(rollout.simulator.time):
            rollout.step()
        states = [status.state for status in fault.statuses]
        assert set(states[states.index(State.ACTIVE) + 1 :]) == {State.HOLDING}, seed
        assert fault.hold_time > fault.injection_time, seed
        reaction_time = fault.hold_time - fault.last_contact_time
        # A load that is torn away can wedge between the arms, and then trips the force bound first.
        is_wedged = inject is drop_load and reaction_time < 0.03
        assert is_wedged or fault.statuses[-1].reason.startswith("the load was lost"), seed
        assert np.ptp(fault.targets_after_hold, axis=0).max() == 0, seed
        assert not np.any(fault.velocities_after_hold), seed
        reaction_times.append(reaction_time)
    print(f"\n{task_name}, {inject.__name__}: held after {min(reaction_times):.2f} to {max(reaction_times):.2f} s")
    assert max(reaction_times) < MAX_REACTION_TIME_S


class PadFault(RolloutCallback):
    """From 0.5 s on, the right palm repeats one frame, which `corrupt` makes from a loaded one."""

    def __init__(self, corrupt):
        self.corrupt = corrupt
        self.is_injected = False

    def on_truth(self, now, truth, world):
        if truth.elapsed >= 0.5 and not self.is_injected:
            self.is_injected = True
            pad = world.pads["right_palm"]
            frame = self.corrupt(pad.read([ContactPoint(0.0, 0.0, 10.0)]))
            pad.read = lambda contacts: frame


@pytest.mark.parametrize(
    ("corrupt", "reason"),
    [
        (np.copy, "right_palm repeats one frame"),
        (lambda frame: np.full_like(frame, 4095), "right_palm reads full scale"),
    ],
)
def test_faulty_pad_ends_trial_with_its_reason_and_keeps_grip(robot, corrupt, reason):
    rollout = create_policy_rollout(robot, "ball", FIRST_SEED, PadFault(corrupt))
    while rollout.result is None:
        rollout.step()
    assert rollout.result.reason == f"holding: {reason}"
    for _ in range(500):
        rollout.simulator.step()
    assert rollout.simulator.get_truth().sag_mm < 30


class ScriptedHands(CommandSource):
    """Commands `get_command(targets at the start, seconds since the start)`, and records the palms' forces."""

    mode = "teleop"

    def __init__(self, get_command):
        self.get_command = get_command
        self.true_forces = []
        self.pad_forces = {}

    def on_truth(self, now, truth, world):
        if truth.elapsed > 0:
            self.true_forces.append([truth.touches.get(palm, (0, 0, 0))[2] for palm in names.PALMS])

    def on_pad(self, now, name, raw, pad, contact):
        if contact:
            self.pad_forces[name] = contact.force

    def send_commands(self, now, stack):
        status = stack.status
        if status.state == State.ACTIVE:
            stack.send_hand_command(now, self.get_command(np.array(status.target), now - status.stamp), np.zeros(3))


@pytest.mark.parametrize(("speed", "right_fraction"), [(0.1, 0.3), (0.5, 1.0)])
def test_off_center_squeeze_keeps_true_force_near_max_force(robot, ball, speed, right_fraction):
    """From a centered grasp, the palms slide 25 mm along the fingers, off the taxels, and then squeeze."""

    def get_command(start, elapsed):
        slide = min(0.05 * elapsed, 0.025)
        depth = np.clip(speed * (elapsed - 0.5), 0.0, 0.11)
        offsets = np.array([[slide, 0.0, depth], [slide, 0.0, right_fraction * depth]])
        return np.array(
            [
                geometry.apply_local_offset(pose, offset, np.zeros(3))
                for pose, offset in zip(start, offsets, strict=True)
            ]
        )

    source = ScriptedHands(get_command)
    run_rollout(robot, ball, FIRST_SEED, source, duration=0.7 + 0.11 / speed)
    print(f"\ntrue force up to {np.max(source.true_forces):.1f} N; the pads read {source.pad_forces}")
    assert min(source.pad_forces.values()) < 0.8 * robot.parameters.joint.max_force
    assert np.max(source.true_forces) == pytest.approx(robot.parameters.joint.max_force, rel=0.2)
