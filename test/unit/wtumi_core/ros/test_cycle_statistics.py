from wtumi_core.ros.cycle_statistics import CycleStatistics


def test_late_cycles_missed_cycles_and_late_timers_are_overruns():
    statistics = CycleStatistics(now=100)
    statistics.record_cycle(100.01 - 100)  # This exceeds the deadline only by a rounding error.
    statistics.record_missed_cycle()
    statistics.record_cycle(0.015, deadline=0.02)
    statistics.record_cycle(0.011, cycles=2)
    statistics.record_timer_interval(1.01, period=1)
    statistics.record_timer_interval(1.03, period=1)
    assert statistics.finish_interval(102) == {"rate_hz": 2, "cycles": 4, "overruns": 4, "max_latency_ms": 15}
    assert statistics.finish_interval(103) == {"rate_hz": 0, "cycles": 4, "overruns": 4, "max_latency_ms": 0}
