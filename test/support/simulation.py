"""Helpers for tests that use the simulator."""

import functools

import mujoco

from wtumi_core.signals import ControlStatus, State
from wtumi_sim.simulator import Simulator
from wtumi_sim.truth import Truth


def start_trial(simulator):
    """Present the object, and remove its support."""
    simulator.update_status(ControlStatus(State.READY))
    simulator.update_status(ControlStatus(State.ACTIVE))


def create_floating_simulator(rig, object_spec, seed=0, hard=False):
    """Create a simulator whose object has no support, no gravity and no contacts."""
    simulator = Simulator(rig, seed, hard, object_spec=object_spec)
    start_trial(simulator)
    simulator.model.opt.gravity[:] = 0
    simulator.model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
    return simulator


def make_truth(**fields):
    """Create a `Truth` with the given fields, and placeholders for the others."""
    placeholders = {
        "seed": 0,
        "hard": False,
        "elapsed": 15.0,
        "centre": [],
        "pose_in_world": [],
        "diameter": 0.35,
        "load": [],
        "rotation_deg": 0.0,
        "sag_mm": 0.0,
        "touches": {},
    }
    return Truth(**placeholders | fields)


@functools.cache
def get_human_bag(base_directory):
    """Return a bag of two labeled human episodes with the seeds 90100 and 90101, recorded once per directory."""
    from wtumi.cli.main import main

    path = base_directory / "a pérson"
    options = ["--mode", "human", "--episodes", "2", "--seed", "90100", "--workers", "1"]
    assert main(["collect", *options, "-o", str(path)]) == 0
    assert main(["correct", "apply", str(path), "--method", "stiffness"]) == 0
    return path
