"""Measures how well a policy's force head predicts the forces of demonstrations."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wtumi_core.errors import WtumiError
from wtumi_core.signals import PLAN_PERIOD_S, Array
from wtumi_data.episodes.resampling import EpisodeArrays
from wtumi_planner.checkpoint import PolicyCheckpoint
from wtumi_planner.config import HORIZON
from wtumi_planner.data import features
from wtumi_planner.inference.runtime import InferenceNetwork, open_network
from wtumi_planner.settings import PlannerSettings

_MAX_LAG_STEPS = 25  # in either direction
_MIN_FRAME_COUNT = HORIZON + 2 * _MAX_LAG_STEPS + 2


def evaluate_force_head(
    policy: PolicyCheckpoint, settings: PlannerSettings, episodes: Iterable[EpisodeArrays]
) -> dict[str, dict[str, Any]]:
    """Compare the force head with a baseline that holds the last reading.

    Args:
        policy: The policy to evaluate.
        settings: Selects the device and the precision.
        episodes: The recorded episodes. Those shorter than 72 frames are ignored.

    Returns:
        For `force head` and for `last reading`, the metrics of `compute_force_errors` over all frames, and under
        `episodes` those of each episode.

    Raises:
        WtumiError: If no episode is long enough.
    """
    network = open_network(policy, settings)
    head_errors = []
    baseline_errors = []
    frame_counts = []
    for episode in episodes:
        if len(episode.forces) < _MIN_FRAME_COUNT:
            continue
        head_errors.append(compute_force_errors(_predict_forces(policy, network, episode), episode.forces))
        baseline_errors.append(compute_force_errors(episode.forces[:, None].repeat(HORIZON, axis=1), episode.forces))
        frame_counts.append(len(episode.forces))
    if not frame_counts:
        raise WtumiError(f"the bags contain no finished episode of {_MIN_FRAME_COUNT * PLAN_PERIOD_S:.1f} s or more")
    return {
        "force head": _summarize_errors(head_errors, frame_counts),
        "last reading": _summarize_errors(baseline_errors, frame_counts),
    }


def compute_force_errors(predictions: Array, forces: Array) -> dict[str, float]:
    """Compare each frame's prediction with the forces that followed it.

    Args:
        predictions: The predicted forces in N, (n, 20, 2).
        forces: The measured forces in N, (n, 2).

    Returns:
        The RMS error `rmse_n`, the lag `lag_ms` of the highest cross-correlation, and the RMS rate of change
        `rate_nps` between consecutive predictions.
    """
    future_forces = sliding_window_view(forces[1:], HORIZON, axis=0).transpose(0, 2, 1)
    predictions = predictions[: len(future_forces)]
    return {
        "rmse_n": _compute_rms(predictions - future_forces),
        "lag_ms": 1e3 * PLAN_PERIOD_S * _estimate_lag_steps(predictions, future_forces),
        "rate_nps": _compute_rms(np.diff(predictions, axis=0)) / PLAN_PERIOD_S,
    }


def _predict_forces(policy: PolicyCheckpoint, network: InferenceNetwork, episode: EpisodeArrays) -> Array:
    normalizer = features.Normalizer(policy.statistics)
    images = normalizer.normalize_images(features.stack_images([episode.counts[pad] for pad in policy.task.pads]))
    poses = normalizer.normalize_poses(features.poses_to_vectors(episode.measured))
    predictions = []
    for index, pose in enumerate(poses):
        network.add_frame(images[index, None], pose[None], restart=index == 0)
        predictions.append(network.predict_forces())
    return np.array(predictions)


def _estimate_lag_steps(predictions: Array, future_forces: Array) -> float:
    lags = np.arange(-_MAX_LAG_STEPS, _MAX_LAG_STEPS + 1)
    indices = np.arange(_MAX_LAG_STEPS, len(future_forces) - _MAX_LAG_STEPS)
    centered_predictions = predictions[indices] - predictions[indices].mean()
    centered_forces = future_forces - future_forces.mean()
    correlations = []
    for lag in lags:
        shifted_forces = centered_forces[indices - lag]
        norm = max(np.linalg.norm(shifted_forces - shifted_forces.mean()), 1e-9)
        correlations.append((centered_predictions * shifted_forces).sum() / norm)
    return float(lags[np.argmax(correlations)])


def _compute_rms(values: Array) -> float:
    return math.sqrt(np.square(values).mean())


def _summarize_errors(episode_errors: list[dict[str, float]], frame_counts: list[int]) -> dict[str, Any]:
    """Weight each episode by its length: a mean for the lag, and a root mean square for the other metrics."""
    summary: dict[str, Any] = {}
    for metric in episode_errors[0]:
        exponent = 1 if metric == "lag_ms" else 2
        values = [errors[metric] for errors in episode_errors]
        summary[metric] = float(np.average(np.power(values, exponent), weights=frame_counts) ** (1 / exponent))
    return summary | {"episodes": episode_errors}
