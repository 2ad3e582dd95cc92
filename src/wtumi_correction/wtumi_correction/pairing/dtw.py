"""Dynamic time warping in bounded time and memory."""

import numpy as np
from dtaidistance import dtw, dtw_cc

from wtumi_core.signals import Array

_MAX_FRAME_COUNT = 1500  # a longer signal is subsampled evenly to this length


def match_frames(first: Array, second: Array) -> Array:
    """Match each frame of one signal to a frame of another, along the optimal warping path.

    Args:
        first: (n, channels) signal.
        second: (m, channels) signal.

    Returns:
        (n,) non-decreasing indices into `second`.
    """
    first_indices = _subsample_indices(len(first))
    second_indices = _subsample_indices(len(second))
    first_samples = first[first_indices]
    second_samples = second[second_indices]
    rows, columns = compute_warping_path(first_samples, second_samples).T
    # If the path pairs a row with several columns, the nearest one is selected, and the last one among equals.
    squared_distances = np.square(first_samples[rows] - second_samples[columns]).sum(axis=1)
    order = np.lexsort((-columns, squared_distances, rows))
    row_starts = rows.searchsorted(np.arange(len(first_samples)))
    matches = second_indices[columns[order[row_starts]]]
    return np.interp(np.arange(len(first)), first_indices, matches).round().astype(int)


def compute_warping_path(first: Array, second: Array) -> Array:
    """Find the path from the first frames to the last frames that has the least sum of Euclidean distances.

    Args:
        first: (n, channels) signal.
        second: (m, channels) signal.

    Returns:
        (k, 2) pairs of indices into `first` and `second`.
    """
    # `dtw.warping_path` is not used, because its C implementation sums squared distances regardless of `inner_dist`.
    _, accumulated_costs = dtw.warping_paths(
        np.ascontiguousarray(first, np.float64),
        np.ascontiguousarray(second, np.float64),
        use_ndim=True,
        inner_dist="euclidean",
        use_c=dtw_cc is not None,  # an installation from source can lack the C extension
    )
    return np.array(dtw.best_path(accumulated_costs))


def _subsample_indices(frame_count: int) -> Array:
    return np.linspace(0, frame_count - 1, min(frame_count, _MAX_FRAME_COUNT)).round().astype(int)
