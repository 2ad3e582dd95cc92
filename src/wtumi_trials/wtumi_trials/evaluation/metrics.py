"""The paper's metrics of contact quality and smoothness."""

import math
import statistics
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from wtumi_core.signals import CONTACT_FORCE_N, PLAN_PERIOD_S, Array

METRICS = (
    "drift_mm",
    "mean_force_n",
    "force_rmse_n",
    "sensor_rmse_n",
    "replay_force_rmse_n",
    "accel_mps2",
    "angular_accel_radps2",
)


def compute_rms_accelerations(hand_poses: Array, period: float) -> tuple[float, float]:
    """Return the RMS linear (m/s2) and angular (rad/s2) acceleration of (n, 2, 7) `hand_poses`, `period` s apart."""
    linear = np.diff(hand_poses[..., :3], n=2, axis=0) / period**2
    earlier = Rotation.from_quat(hand_poses[:-1, :, 3:].reshape(-1, 4))
    later = Rotation.from_quat(hand_poses[1:, :, 3:].reshape(-1, 4))
    rotation_steps = (later * earlier.inv()).as_rotvec().reshape(-1, 2, 3)
    angular = np.diff(rotation_steps, axis=0) / period**2
    return math.sqrt(np.square(linear).sum(axis=2).mean()), math.sqrt(np.square(angular).sum(axis=2).mean())


def compute_metrics(
    samples: Array, hand_poses: Array, demonstrated_forces: Array | None = None
) -> dict[str, float | None]:
    """Compute each of `METRICS` for one trial.

    Args:
        samples: (2n, 5), with a row for each palm at each frame: the contact center's x and y in m, and the true,
            sensed and planned force in N. The planned force is NaN where there is none.
        hand_poses: (n, 2, 7) poses at 50 Hz.
        demonstrated_forces: (m, 2) true forces in N of the demonstration that the trial replays.

    Returns:
        The value of each metric, or None where it is undefined.
    """
    if len(hand_poses) < 3:
        return dict.fromkeys(METRICS)
    center_x, center_y, true_forces, sensed_forces, planned_forces = samples.T
    is_in_contact = true_forces >= CONTACT_FORCE_N
    values = dict.fromkeys(METRICS, math.nan)
    if is_in_contact.any():
        values["drift_mm"] = 1e3 * np.hypot(center_x, center_y)[is_in_contact].mean()
        values["mean_force_n"] = true_forces[is_in_contact].mean()
    values["force_rmse_n"] = _compute_rmse(planned_forces, sensed_forces)
    values["sensor_rmse_n"] = _compute_rmse(sensed_forces, true_forces)
    if demonstrated_forces is not None:
        sample_count = min(demonstrated_forces.size, len(true_forces))
        values["replay_force_rmse_n"] = _compute_rmse(
            demonstrated_forces.ravel()[:sample_count], true_forces[:sample_count]
        )
    values["accel_mps2"], values["angular_accel_radps2"] = compute_rms_accelerations(hand_poses, PLAN_PERIOD_S)
    return {name: None if math.isnan(value) else float(value) for name, value in values.items()}


def summarize_trials(trials: list[dict[str, Any]], metric_names: Sequence[str]) -> dict[str, Any]:
    """Return the success rate of the judged `trials`, the median of each of `metric_names`, and the trials."""

    def get_defined_values(name: str) -> list[float]:
        return [trial[name] for trial in trials if trial[name] is not None]

    successes = get_defined_values("success")
    summary: dict[str, Any] = {"success_rate": statistics.fmean(successes) if successes else None}
    for name in metric_names:
        values = get_defined_values(name)
        summary[name] = statistics.median(values) if values else None
    summary["trials"] = trials
    return summary


def _compute_rmse(first: Array, second: Array) -> float:
    return float(np.sqrt(np.square(first - second).mean()))
