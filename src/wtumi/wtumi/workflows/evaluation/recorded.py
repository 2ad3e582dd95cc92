"""Evaluates the trials that bags have recorded, without simulation."""

import dataclasses
from collections.abc import Iterable
from typing import Any

from wtumi.workflows.arguments import StrPath, to_bag_paths
from wtumi.workflows.warning_log import MessageCallback, WarningLog
from wtumi_trials.evaluation import recorded


@dataclasses.dataclass(frozen=True)
class RecordedEvaluationResult:
    """The result of `evaluate_recorded_trials`.

    Attributes:
        task: The task name that the bags record.
        success_rate: The fraction of successes among the trials that have a verdict, or None if none has one.
        medians: The median of each metric over the trials, with None where no trial has a value.
        trials: The summary and the metrics of each trial. Its `success` is None without a verdict.
        discarded_count: The number of discarded episodes, which are not trials.
        warnings: The warnings about the bags.
    """

    task: str
    success_rate: float | None
    medians: dict[str, float | None]
    trials: list[dict[str, Any]]
    discarded_count: int
    warnings: list[str]

    def to_dict(self) -> dict[str, Any]:
        """Return the result as `wtumi eval --bag BAG --json` prints it."""
        return {
            "task": self.task,
            "success_rate": self.success_rate,
            **self.medians,
            "trials": self.trials,
            "discarded": self.discarded_count,
        }


def evaluate_recorded_trials(
    bags: StrPath | Iterable[StrPath], *, namespace: str | None = None, on_warning: MessageCallback | None = None
) -> RecordedEvaluationResult:
    """Compute the success rate and the metrics of the episodes in `bags` that are not discarded.

    Args:
        bags: One path or several, each of a bag or of a directory of bags. All must have one mode and one task.
        namespace: The namespace of the robot to read, if a bag contains several.
        on_warning: Called with each warning. The result has the warnings too.

    Returns:
        The success rate, the medians of the metrics, and each trial.

    Raises:
        WtumiError: The bags cannot be read, have no trial, or differ in mode or task.
    """
    warning_log = WarningLog(on_warning)
    with warning_log.capture() as warnings:
        report = recorded.evaluate_recorded_trials(to_bag_paths(bags), namespace, warnings)
    return RecordedEvaluationResult(
        task=report["trials"][0]["task"],
        success_rate=report["success_rate"],
        medians={name: report[name] for name in recorded.RECORDED_METRICS},
        trials=report["trials"],
        discarded_count=report["discarded"],
        warnings=warning_log.messages,
    )
