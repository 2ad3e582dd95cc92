"""Evaluates a policy's force head on recorded episodes, without simulation."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import Any

from wtumi.config import Parameters, load_policy_or_bundled
from wtumi.workflows.arguments import StrPath, to_optional_path, to_path, to_task_name
from wtumi.workflows.evaluation.inference_options import make_planner_overrides
from wtumi.workflows.warning_log import MessageCallback, WarningLog
from wtumi_data.episodes.loader import Episode, read_episodes
from wtumi_data.episodes.resampling import EpisodeArrays
from wtumi_planner.checkpoint import PolicyCheckpoint
from wtumi_planner.inference.force_metrics import evaluate_force_head


@dataclasses.dataclass(frozen=True)
class ForcePredictionResult:
    """The result of `evaluate_force_prediction`.

    Attributes:
        metrics_by_predictor: For `force head` and for the baseline `last reading`: `rmse_n`, `lag_ms` and `rate_nps`,
            and under `episodes` the same for each episode.
        warnings: The warnings about the bag, which include the skipped episodes.
    """

    metrics_by_predictor: dict[str, dict[str, Any]]
    warnings: list[str]


def evaluate_force_prediction(
    bag: StrPath,
    policy: StrPath | None = None,
    *,
    task: StrPath | None = None,
    namespace: str | None = None,
    flow_steps: int | None = None,
    precision: str | None = None,
    on_warning: MessageCallback | None = None,
) -> ForcePredictionResult:
    """Compare the forces that `policy` predicts with those measured in the usable episodes of `bag`.

    Without `policy`, this uses the bundled policy of `task`, which is the ball by default. `namespace` selects the
    robot if the bag contains several. `evaluate_policy` documents the other arguments.
    """
    planner_overrides = make_planner_overrides(flow_steps, precision)
    checkpoint = load_policy_or_bundled(to_optional_path(policy), to_task_name(task))
    assert isinstance(checkpoint, PolicyCheckpoint)  # Without a server, an exported dataset raises an error.
    settings = dataclasses.replace(Parameters.load().planner, **planner_overrides)
    warning_log = WarningLog(on_warning)
    with warning_log.capture() as warnings:
        episodes = read_episodes([to_path(bag)], checkpoint.task.pads, namespace, warnings)
        metrics_by_predictor = evaluate_force_head(checkpoint, settings, _iter_usable_arrays(episodes, warnings))
    return ForcePredictionResult(metrics_by_predictor, warning_log.messages)


def _iter_usable_arrays(episodes: Iterable[Episode], warnings: list[str]) -> Iterator[EpisodeArrays]:
    for episode in episodes:
        if episode.status == "ok" and episode.frames is not None:
            yield episode.frames
        else:
            warnings.append(f"skipped {episode.name}: {episode.exclusion_reason}")
