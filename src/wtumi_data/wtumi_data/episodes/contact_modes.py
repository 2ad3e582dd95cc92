"""Contact modes, which are the sets of body parts (left palm, right palm and chest) that touch the object.

A mode is encoded as a bit mask, in which bit i stands for `CONTACT_PARTS[i]`.
"""

from typing import NamedTuple

import numpy as np

from wtumi_core import names
from wtumi_core.signals import CONTACT_FORCE_N, PLAN_PERIOD_S, Array
from wtumi_data.episodes.resampling import EpisodeArrays

CONTACT_PARTS = (*names.SIDES, names.CHEST)
MODE_COUNT = 2 ** len(CONTACT_PARTS)
_MIN_SEGMENT_FRAMES = round(0.2 / PLAN_PERIOD_S)  # a shorter mode is noise or a transition
_NOISE_ESTIMATE_FRAMES = 500
# A taxel is loaded if it exceeds both this multiple of the noise and this fraction of the pad's typical peak.
_NOISE_MULTIPLE = 8.0
_PEAK_FRACTION = 0.15


class ModeSegment(NamedTuple):
    """Consecutive frames in one contact mode.

    Attributes:
        mode: The mode's bit mask.
        start: The index of the first frame.
        stop: The index after the last frame.
    """

    mode: int
    start: int
    stop: int

    @property
    def frame_count(self) -> int:
        """The number of frames."""
        return self.stop - self.start


def suppress_noise(counts: Array) -> Array:
    """Return an uncalibrated pad's (n, rows, columns) `counts` with the values at its noise level set to zero."""
    # The median absolute difference between frames is about one standard deviation.
    noise = np.median(np.abs(np.diff(counts[:_NOISE_ESTIMATE_FRAMES], axis=0)))
    typical_peak = np.percentile(counts.max(axis=(1, 2)), 95)
    threshold = max(_NOISE_MULTIPLE * max(noise, 1.0), _PEAK_FRACTION * typical_peak)
    return np.where(counts > threshold, counts, 0)


def detect_contacts(arrays: EpisodeArrays) -> Array:
    """Return (n, 3) contact flags for `CONTACT_PARTS`, from the palm forces and the chest images in `arrays`."""
    chest_contacts = suppress_noise(arrays.counts[names.CHEST]).any(axis=(1, 2))
    return np.column_stack([arrays.forces >= CONTACT_FORCE_N, chest_contacts])


def segment_modes(contacts: Array) -> list[ModeSegment]:
    """Divide (n, 3) `contacts` into segments. A mode shorter than 0.2 s is merged into the preceding segment."""
    modes = contacts @ (1 << np.arange(len(CONTACT_PARTS)))
    run_starts = np.flatnonzero(np.diff(modes, prepend=-1))
    run_lengths = np.diff(run_starts, append=len(modes))
    long_run_starts = run_starts[run_lengths >= min(_MIN_SEGMENT_FRAMES, run_lengths.max())]
    change_frames = long_run_starts[np.diff(modes[long_run_starts], prepend=-1) != 0].tolist()
    starts = [0, *change_frames[1:]]
    stops = [*change_frames[1:], len(modes)]
    return [
        ModeSegment(int(modes[frame]), start, stop)
        for frame, start, stop in zip(change_frames, starts, stops, strict=True)
    ]


def format_mode(mode: int) -> str:
    """Return the name of `mode`, such as `left+chest` or `none`."""
    return "+".join(part for bit, part in enumerate(CONTACT_PARTS) if mode >> bit & 1) or "none"
