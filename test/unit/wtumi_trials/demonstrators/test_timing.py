import numpy as np
import pytest

from wtumi_trials.demonstrators.timing import MotionTiming

SAMPLE_PERIOD_S = 0.02


def measure_pauses(timing):
    """Return the durations of the initial pause, the final pause and the pauses between them, in s."""
    motion_times = [timing.get_motion_time(elapsed) for elapsed in np.arange(0, timing.duration, SAMPLE_PERIOD_S)]
    is_moving = np.diff(motion_times) > 0
    first, last = np.flatnonzero(is_moving)[[0, -1]]
    return SAMPLE_PERIOD_S * np.array([first, len(is_moving) - last, (~is_moving[first:last]).sum()])


def test_pauses_last_one_to_three_seconds_at_both_ends_and_sometimes_occur_between(ball):
    timings = [MotionTiming.sample(seed, 15, ball.human.cycle, pauses=True) for seed in range(200)]
    initial_pauses, final_pauses, hesitations = np.transpose([measure_pauses(timing) for timing in timings])
    assert (initial_pauses.min(), initial_pauses.max()) == pytest.approx((1, 3), abs=0.1)
    assert (final_pauses.min(), final_pauses.max()) == pytest.approx((1, 3), abs=0.1)
    assert 0.3 < (hesitations > 0.3).mean() < 0.5
    assert hesitations.max() < 1
