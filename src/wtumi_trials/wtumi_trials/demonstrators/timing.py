"""A demonstrator's timing in one episode: the speed of the motion, and pauses like those of real people."""

import dataclasses

import numpy as np

_SPEED_SPREAD = 0.10
_CYCLE_COUNT = 3  # A demonstration with pauses has whole cycles, so that it ends in its initial grasp.
_END_PAUSE_RANGE_S = (1.0, 3.0)
_HESITATION_RANGE_S = (0.4, 0.9)
_HESITATION_PROBABILITY = 0.4


@dataclasses.dataclass(frozen=True)
class MotionTiming:
    """A piecewise linear map from the time since the start of an episode to the time in the motion.

    Attributes:
        elapsed_times: Breakpoints in episode time, in s.
        motion_times: Motion time at each breakpoint, in s.
    """

    elapsed_times: tuple[float, ...]
    motion_times: tuple[float, ...]

    @classmethod
    def sample(cls, seed: int, duration: float, cycle: float | None, pauses: bool) -> "MotionTiming":
        """Sample the timing of one episode.

        Args:
            seed: Seed of the episode.
            duration: Length of an episode without pauses, in s.
            cycle: Period of the motion, in s, or None if it does not repeat. Only a periodic motion gets pauses.
            pauses: Whether to pause at the start, at the end, and sometimes in between.

        Returns:
            The timing. With pauses, its duration is that of three cycles plus the pauses.
        """
        rng = np.random.default_rng([seed, 4])
        speed = 1 + rng.uniform(-_SPEED_SPREAD, _SPEED_SPREAD)
        if not pauses or cycle is None:
            return cls(elapsed_times=(0.0, duration), motion_times=(0.0, speed * duration))

        motion_duration = _CYCLE_COUNT * cycle
        hesitation_time = rng.uniform(0.1, 0.9) * motion_duration
        hesitation_duration = rng.uniform(*_HESITATION_RANGE_S)
        if rng.random() >= _HESITATION_PROBABILITY:
            hesitation_duration = 0.0
        initial_pause = rng.uniform(*_END_PAUSE_RANGE_S)
        final_pause = rng.uniform(*_END_PAUSE_RANGE_S)
        segment_durations = [
            initial_pause,
            hesitation_time / speed,
            hesitation_duration,
            (motion_duration - hesitation_time) / speed,
            final_pause,
        ]
        return cls(
            elapsed_times=(0.0, *np.cumsum(segment_durations).tolist()),
            motion_times=(0.0, 0.0, hesitation_time, hesitation_time, motion_duration, motion_duration),
        )

    @property
    def duration(self) -> float:
        """The episode's length, in s."""
        return self.elapsed_times[-1]

    def get_motion_time(self, elapsed: float) -> float:
        """Return the time in the motion at `elapsed` seconds since the start of the episode."""
        return float(np.interp(elapsed, self.elapsed_times, self.motion_times))
