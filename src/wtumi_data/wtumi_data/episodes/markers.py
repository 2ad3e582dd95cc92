"""The JSON content of the `session`, `episode` and `verdict` topics."""

from typing import Any

from wtumi_core.errors import CommandRejectedError
from wtumi_core.rig import Rig
from wtumi_core.signals import ControlStatus, State
from wtumi_data.bag.recording import FORMAT_VERSION


def make_session(mode: str, task: str, rig: Rig, origin: str, **details: Any) -> dict[str, Any]:
    """Make the session message, which describes a recording and the setup for which its targets are valid.

    Args:
        mode: The recording's mode, such as `teleop`, `human` or `deploy`.
        task: The task's name, or an empty string.
        rig: The robot's rig.
        origin: `sim`, `stand-in` or `real`, or an empty string if it is unknown.
        **details: Further keys of the message.
    """
    setup = rig.get_setup(origin)
    if not origin:
        del setup["origin"]
    if mode == "human":
        # A human recording is valid for any gains. Its labels store the gains that they were computed for.
        del setup["gains"]
    return {"format": FORMAT_VERSION, "mode": mode, "task": task, **setup, **details}


def make_marker(event: str, time: float, **details: Any) -> dict[str, Any]:
    """Make the marker of `event` (`start`, `stop` or `discard`) at `time` (s), with the further keys `details`."""
    return {"event": event, "stamp_ns": round(time * 1e9), **details}


class EpisodeTracker:
    """Derives episode markers from the controller's status. An episode lasts while the controller is active.

    Attributes:
        episode_count: The number of episodes that have started.
        is_running: Whether the latest episode is still running.
    """

    def __init__(self) -> None:
        self.episode_count = 0
        self.is_running = False
        # A failed grasp starts no episode, and a verdict on it must not be applied to the previous episode.
        self._has_grasped_since_episode = False
        self._start_ns = 0
        self._discarded_episodes: set[int] = set()
        self._verdicts: dict[int, bool] = {}

    def get_counts(self) -> dict[str, int]:
        """Count all episodes, the discarded ones, and the successes and failures among those not discarded."""
        verdicts = [success for episode, success in self._verdicts.items() if episode not in self._discarded_episodes]
        return {
            "episodes": self.episode_count,
            "discarded": len(self._discarded_episodes),
            "succeeded": verdicts.count(True),
            "failed": verdicts.count(False),
        }

    def update_status(self, status: ControlStatus) -> dict[str, Any] | None:
        """Return the start or stop marker that the new `status` causes, or None."""
        is_active = status.state == State.ACTIVE
        if status.state == State.GRASPING:
            self._has_grasped_since_episode = True
        elif is_active:
            self._has_grasped_since_episode = False
        if is_active == self.is_running:
            return None
        self.is_running = is_active
        if is_active:
            marker = make_marker("start", status.stamp)
            self.episode_count += 1
            self._start_ns = marker["stamp_ns"]
            return marker
        if status.fault or status.state == State.STOPPED:
            self._verdicts.setdefault(self.episode_count, False)
            return make_marker("stop", status.stamp, success=False, reason=status.reason)
        return make_marker("stop", status.stamp)

    def discard_episode(self, now: float) -> dict[str, Any]:
        """Discard the latest episode, and return the discard marker, stamped with `now` (s)."""
        self._discarded_episodes.add(self.episode_count)
        return make_marker("discard", now)

    def record_verdict(self, success: bool) -> dict[str, Any]:
        """Record the `success` of the latest episode, and return the verdict message.

        Raises:
            CommandRejectedError: If a grasp has started since that episode.
        """
        if self._has_grasped_since_episode:
            raise CommandRejectedError("a grasp has begun since the last episode; judge that one with: wtumi data mark")
        self._verdicts[self.episode_count] = success
        return {"start_ns": self._start_ns, "success": success}
