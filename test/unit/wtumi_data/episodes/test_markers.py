import pytest

from wtumi_core.errors import CommandRejectedError
from wtumi_core.signals import ControlStatus, State
from wtumi_data.episodes.markers import EpisodeTracker


def run_episode(tracker, start_time, fault=False):
    """Pass the statuses of one episode to `tracker`, and return its start marker."""
    start_marker = tracker.update_status(ControlStatus(State.ACTIVE, stamp=start_time))
    tracker.update_status(ControlStatus(State.HOLDING, stamp=start_time + 0.5, fault=fault))
    return start_marker


def test_counts_include_fault_as_failure_and_exclude_discarded_verdicts():
    tracker = EpisodeTracker()
    run_episode(tracker, 0, fault=True)
    for start_time in (1, 2):
        start_marker = run_episode(tracker, start_time)
        assert tracker.record_verdict(success=True) == {"start_ns": start_marker["stamp_ns"], "success": True}
    tracker.discard_episode(9)
    tracker.discard_episode(10)
    assert tracker.get_counts() == {"episodes": 3, "discarded": 1, "succeeded": 1, "failed": 1}


def test_verdict_after_failed_grasp_is_rejected():
    tracker = EpisodeTracker()
    run_episode(tracker, 0)
    tracker.update_status(ControlStatus(State.GRASPING, stamp=8))
    tracker.update_status(ControlStatus(State.HOLDING, stamp=9))
    with pytest.raises(CommandRejectedError, match="a grasp has begun"):
        tracker.record_verdict(success=False)
    assert tracker.get_counts()["failed"] == 0
