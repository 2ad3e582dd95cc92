"""The limits, the timeout and the request schedule of base velocity commands."""

import numpy as np
import pytest

from wtumi_g1.locomotion.velocity_command import VelocityCommandFilter

DT = 0.004  # s


@pytest.mark.parametrize(("ending", "expected_halt_time"), [("timeout", 2.25), ("not allowed", 2), ("nan", 2)])
def test_requests_are_clipped_then_zero_then_absent(ending, expected_halt_time):
    velocity_filter = VelocityCommandFilter((0.4, 0.25, 0.5), timeout=0.25)
    requests = []
    for now in np.arange(0, 4, DT):
        fault = ending if now >= 2 else None
        if now >= 1 and fault != "timeout":
            velocity_filter.set_target_velocity(now, np.array([np.nan if fault == "nan" else 9, -0.1, -9]))
        velocity = velocity_filter.poll_request(now, is_allowed=fault != "not allowed")
        if velocity is not None:
            requests.append((now, velocity))

    assert requests[0] == (1, [0.4, -0.1, -0.5])
    halt_times = [time for time, velocity in requests if velocity == [0, 0, 0]]
    assert len(halt_times) >= 3
    assert halt_times[0] == pytest.approx(expected_halt_time, abs=2 * DT)
    last_request_time, _ = requests[-1]
    assert last_request_time == halt_times[-1]
    assert last_request_time < 3
