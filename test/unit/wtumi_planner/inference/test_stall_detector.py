import numpy as np
import pytest

from wtumi_planner.inference.stall_detector import StallDetector


@pytest.mark.parametrize(
    ("executed_step_m", "planned_step_m", "expected"), [(0, 0.002, True), (0.002, 0.002, False), (0, 0.0001, False)]
)
def test_detector_commits_only_when_planned_motion_is_not_executed(executed_step_m, planned_step_m, expected):
    detector = StallDetector()
    commitments = []
    for tick in range(80):
        detector.add_plan(tick, np.outer(executed_step_m * tick + planned_step_m * np.arange(20), np.eye(18)[0]))
        commitments.append(detector.is_committed(tick))
    assert any(commitments[20:]) == expected
