import pytest

from wtumi_experiments.benchmarks.latency import compute_latencies

NS_PER_MS = 10**6


def convert_to_ns(times_ms):
    return {NS_PER_MS * stamp: NS_PER_MS * publish_time for stamp, publish_time in times_ms.items()}


def test_compute_latencies_ends_at_command_of_same_or_newer_frame():
    frame_stamps = [NS_PER_MS * stamp for stamp in (0, 10, 20, 30, 40, 500, 5000, 5010)]  # A trial starts at 5000.
    hand_command_times = convert_to_ns({10: 12, 20: 22, 40: 42, 5000: 5001, 5010: 5011})
    # The commands stamped 0 and 20 were caused by joint states, not by tactile frames.
    joint_command_times = convert_to_ns({0: 1, 10: 13, 20: 21, 40: 44, 5000: 5002, 5010: 5015})
    latencies = compute_latencies(frame_stamps, hand_command_times, joint_command_times)
    assert 1e3 * latencies == pytest.approx([3, 24, 14, 4, 2, 5])
