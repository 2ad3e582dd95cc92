"""The results of simulated trials."""

import dataclasses
from collections.abc import Mapping
from typing import Any

_OUTCOME_KEYS = ("seed", "success", "reason", "video_s")


@dataclasses.dataclass(frozen=True)
class EvaluatedTrial:
    """One simulated trial.

    Attributes:
        seed: The random seed of the object and the sensors.
        success: Whether the trial met the task's success rule.
        reason: The cause of a failure, or an empty string.
        metrics: The values that docs/evaluate.md defines, such as `drift_mm`, with None where one does not apply.
        video_start_s: The time at which the trial starts in the video, or None without a video.
    """

    seed: int
    success: bool
    reason: str
    metrics: dict[str, float | None]
    video_start_s: float | None = None

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> "EvaluatedTrial":
        """Convert a flat `record`, as `to_dict` returns it."""
        metrics = {name: value for name, value in record.items() if name not in _OUTCOME_KEYS}
        return cls(record["seed"], record["success"], record["reason"], metrics, record.get("video_s"))

    def to_dict(self) -> dict[str, Any]:
        """Return the trial as `wtumi eval --json` prints it."""
        record = {"seed": self.seed, "success": self.success, "reason": self.reason, **self.metrics}
        if self.video_start_s is not None:
            record["video_s"] = self.video_start_s
        return record


@dataclasses.dataclass(frozen=True)
class EvaluationResult:
    """The result of `evaluate_policy` or `evaluate_replay`.

    Attributes:
        task: The name of the simulated task.
        success_rate: The fraction of successful trials.
        medians: The median of each metric over the trials, with None where no trial has a value.
        trials: The trials, in order.
        warnings: The warnings about the inputs.
    """

    task: str
    success_rate: float
    medians: dict[str, float | None]
    trials: list[EvaluatedTrial]
    warnings: list[str]

    @classmethod
    def from_report(cls, report: Mapping[str, Any], task: str, warnings: list[str]) -> "EvaluationResult":
        """Convert the `report` of a batch of trials of `task`, and attach `warnings`."""
        medians = {name: value for name, value in report.items() if name not in ("success_rate", "trials")}
        trials = [EvaluatedTrial.from_dict(record) for record in report["trials"]]
        return cls(task, report["success_rate"], medians, trials, warnings)

    @property
    def success_count(self) -> int:
        """The number of successful trials."""
        return sum(trial.success for trial in self.trials)

    def to_dict(self) -> dict[str, Any]:
        """Return the result as `wtumi eval --json` prints it."""
        trials = [trial.to_dict() for trial in self.trials]
        return {"task": self.task, "success_rate": self.success_rate, **self.medians, "trials": trials}
