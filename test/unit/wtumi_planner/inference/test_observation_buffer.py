import numpy as np
import pytest

from wtumi_planner.inference.observation_buffer import ObservationBuffer


def test_buffer_resamples_by_stamp_and_stops_on_stale_pad():
    buffer = ObservationBuffer(("chest",), (17, 11))
    buffer.baselines["chest"] = np.full((17, 11), 100.0)
    observations = []
    for stamp in 50 + np.arange(70) / 70:
        if stamp < 50.495:
            buffer.add_tactile_frame("chest", stamp, np.full((17, 11), 130))
        observations += buffer.add_hand_poses(stamp, np.tile([stamp, 0, 0, 0, 0, 0, 1], (2, 1)))
    assert [observation.tick for observation in observations] == list(range(2501, 2529))
    for observation in observations:
        assert observation.hand_poses[0, 0] == pytest.approx(observation.tick * 0.02)
        assert (observation.tactile_counts[0] == 30).all()
    assert buffer.find_missing_stream(stamp) == "chest"
