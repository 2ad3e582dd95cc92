"""The sequence of control services that runs a trial, and the trial's result."""

import dataclasses

from wtumi_core.signals import TRANSIENT_STATES, ControlStatus, State
from wtumi_sim.task_loader import wrap_task_errors
from wtumi_sim.truth import Truth
from wtumi_trials.task import Task, count_touching_pads

SETUP_TIMEOUT_S = 30.0  # of simulated time, for everything before the start
_PAUSE_S = 0.4  # before `grasp` and before `start`; it fills the planner's history with the static grasp

# Each service of a trial, and the state that it must lead to.
_EXPECTED_STATES = {
    "enable": State.HOLDING,
    "ready": State.READY,
    "grasp": State.GRASPED,
    "start": State.ACTIVE,
    "hold": State.HOLDING,
    "release": State.READY,
}


@dataclasses.dataclass(frozen=True)
class TrialResult:
    """The outcome of a trial. The field names are keys of `sim/result` and of `eval --json`.

    Attributes:
        seed: The seed that selected the object.
        success: Whether the task's rule was met.
        reason: Why the trial failed, or an empty string.
        rotation_deg: How far the object was rotated.
        sag_mm: How far the object sank.
        pads_touching: The number of pads in contact at the end.
        carried_m: The straight-line distance that the pelvis moved.
        followed_m: The distance that the pelvis moved in the partner's direction.
        worst_lead_m: The largest offset of the partner from their nominal position.
    """

    seed: int
    success: bool
    reason: str
    rotation_deg: float
    sag_mm: float
    pads_touching: int
    carried_m: float
    followed_m: float
    worst_lead_m: float


def judge_trial(task: Task, truth: Truth, interruption: str | None = None) -> TrialResult:
    """Apply the rule of `task` to the final ground `truth`. A trial with an `interruption` fails for that reason."""
    with wrap_task_errors(task.path):
        reason = interruption or task.rule(truth)
        if not isinstance(reason, str):
            raise TypeError(f'the rule gave {reason!r}; it must give the reason for failure, or "" for success')
    return TrialResult(
        seed=truth.seed,
        success=not reason,
        reason=reason,
        rotation_deg=truth.rotation_deg,
        sag_mm=truth.sag_mm,
        pads_touching=count_touching_pads(truth),
        carried_m=truth.carried_m,
        followed_m=truth.followed_m,
        worst_lead_m=truth.worst_lead_m,
    )


class TrialSequencer:
    """Decides which control service to call next. It finishes early when a fault or an operator changes the state.

    Attributes:
        results: The result of each finished trial.
        interruption: The state and reason that ended the sequence early, or None.
        episode_failed: Whether the last result is a failure of a trial that had started.
    """

    def __init__(self, task: Task, trial_count: int, duration: float) -> None:
        """Plan `trial_count` trials of `task`, each `duration` seconds long. With 0 it only enables the arms."""
        self.results: list[TrialResult] = []
        self.interruption: str | None = None
        self.episode_failed = False
        self._task = task
        self._duration = duration
        self._pending_services = ["enable"]
        if trial_count:
            trial_services = ["grasp", "start", "hold", "release"] * trial_count
            self._pending_services += ["ready", *trial_services[:-1]]  # the last object stays in the grip
        self._expected_state = State.DISABLED
        self._status_at_last_call: ControlStatus | None = None

    @property
    def is_finished(self) -> bool:
        """Whether no service is left to call."""
        return not self._pending_services

    def get_due_service(self, now: float, status: ControlStatus, truth: Truth) -> str | None:
        """Return the service to call at `now` (s), if any. If the call is rejected, call `requeue_service`."""
        if self.is_finished or status == self._status_at_last_call or status.state in TRANSIENT_STATES:
            return None
        if status.state != self._expected_state or status.fault:
            self._interrupt(status, truth)
            return None
        service_name = self._pending_services[0]
        if service_name in ("grasp", "start") and now - status.stamp < _PAUSE_S:
            return None
        if service_name == "hold":
            if truth.elapsed < self._duration - 1e-6:
                return None
            self._add_result(truth)
        self._pending_services.pop(0)
        self._expected_state = _EXPECTED_STATES[service_name]
        self._status_at_last_call = status
        return service_name

    def requeue_service(self, service_name: str) -> None:
        """Make a rejected `service_name` due again, for example when a sensor has not reported yet."""
        if self._status_at_last_call is not None:
            self._pending_services.insert(0, service_name)
            self._expected_state = State(self._status_at_last_call.state)
            self._status_at_last_call = None

    def _interrupt(self, status: ControlStatus, truth: Truth) -> None:
        self.interruption = f"{status.state}: {status.reason}"
        self._pending_services = []
        if self._expected_state in (State.GRASPED, State.ACTIVE) or not self.results:
            self._add_result(truth)

    def _add_result(self, truth: Truth) -> None:
        result = judge_trial(self._task, truth, self.interruption)
        self.results.append(result)
        self.episode_failed = self._expected_state == State.ACTIVE and not result.success
