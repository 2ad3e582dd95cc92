"""Benchmark of one inverse kinematics step, against pink, mink and placo with the same tasks and limits."""

import functools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wtumi.config import Parameters, load_rig
from wtumi_core.geometry import normalize_quaternions, spread_hands
from wtumi_core.kinematics import OPEN_POSTURE, ArmKinematics
from wtumi_core.rig import Rig
from wtumi_core.signals import Array
from wtumi_experiments.benchmarks import ik_peers
from wtumi_experiments.benchmarks.runner import BenchmarkOptions
from wtumi_experiments.benchmarks.timing import Row, make_time_row, time_interleaved
from wtumi_joint.ik import InverseKinematics
from wtumi_joint.settings import JointSettings

_STEP_COUNT = 1000
_PERIOD_S = 0.005
_REPEAT_COUNT = 3
_INITIAL_SPREAD_M = 0.08
# Each palm moves inward by this distance twice. At 0.2 m the arms would cross.
_SWEEP_DISTANCES_M = {"wide": 0.2, "small": 0.04}
_LIFT_PER_SWEEP = np.array([-0.2, 0, 0.25, 0, 0, 0, 0])  # The palms also move backward and upward.


class _Measurement(NamedTuple):
    step_time_s: float
    error_mm: float


def benchmark_ik(options: BenchmarkOptions) -> Iterator[Row]:
    """Measure the mean step time over a path, which includes the steps that search for nearby collision pairs."""
    rig = load_rig()
    settings = Parameters.load(None).joint
    grasp_poses = normalize_quaternions(np.reshape(settings.grasp_poses, (2, 7)))
    for path_name, sweep_distance in _SWEEP_DISTANCES_M.items():
        yield from _compare_solvers(path_name, _create_path(grasp_poses, sweep_distance), rig, settings, options.placo)


def _compare_solvers(
    path_name: str, path: Array, rig: Rig, settings: JointSettings, placo_interpreter: Path | None
) -> Iterator[Row]:
    arms = ArmKinematics(rig)
    first_target_repeated = path[[0] * _STEP_COUNT]
    initial_q = _follow_path(InverseKinematics(rig, settings).step, OPEN_POSTURE, first_target_repeated)[-1]

    def evaluate_run(time_s: float, joint_path: Array) -> _Measurement:
        palm_poses = np.array([arms.compute_palm_poses(q) for q in joint_path])
        mean_error = float(np.linalg.norm((palm_poses - path)[..., :3], axis=2).mean())
        return _Measurement(step_time_s=time_s / _STEP_COUNT, error_mm=1e3 * mean_error)

    def time_solvers(*solvers: ik_peers.IkStep) -> list[_Measurement]:
        runs = [functools.partial(_follow_path, solver, initial_q, path) for solver in solvers]
        return list(map(evaluate_run, *time_interleaved(runs, _REPEAT_COUNT)))

    input_name = f"{path_name} path, ignoring collisions"
    solver = InverseKinematics(rig, settings, avoid_collisions=False)
    measurement, baseline = time_solvers(solver.step, ik_peers.create_pink_step(rig, settings))
    yield _make_ik_row(input_name, "pink", measurement, baseline)
    if placo_interpreter:
        placo_run = ik_peers.follow_path_with_placo(placo_interpreter, rig, settings, initial_q, path, _PERIOD_S)
        yield _make_ik_row(input_name, "placo", measurement, evaluate_run(*placo_run))

    solver = InverseKinematics(rig, settings, avoid_collisions=True)
    measurement, baseline = time_solvers(solver.step, ik_peers.create_mink_step(rig, settings))
    yield _make_ik_row(f"{path_name} path, avoiding collisions", "mink", measurement, baseline)


def _make_ik_row(input_name: str, peer: str, measurement: _Measurement, baseline: _Measurement) -> Row:
    note = f"against {peer}; the mean palm error is {measurement.error_mm:.2f} mm, and {peer}'s {baseline.error_mm:.2f}"
    return make_time_row(
        input_name,
        measurement.step_time_s,
        baseline.step_time_s,
        "us",
        note,
        peer=peer,
        error_mm=measurement.error_mm,
        peer_error_mm=baseline.error_mm,
    )


def _create_path(grasp_poses: Array, sweep_distance: float) -> Array:
    """Return (_STEP_COUNT, 2, 7) palm targets that move inward by `sweep_distance` (m) and back, twice."""
    fractions = (1 - np.cos(np.linspace(0, 4 * np.pi, _STEP_COUNT))) / 2
    return np.array(
        [
            spread_hands(grasp_poses, _INITIAL_SPREAD_M - sweep_distance * fraction)
            + _LIFT_PER_SWEEP * sweep_distance * fraction
            for fraction in fractions
        ]
    )


def _follow_path(solve_step: ik_peers.IkStep, q: Array, path: Array) -> Array:
    """Return the (steps, 14) joint positions with which `solve_step` tracks `path`, starting from `q`."""
    joint_path = []
    for targets in path:
        q = solve_step(q, targets, _PERIOD_S)
        joint_path.append(q)
    return np.array(joint_path)
