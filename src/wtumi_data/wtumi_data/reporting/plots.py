"""Data for the report's force plots and tactile images. Each needs a few kilobytes, so a page can hold hundreds."""

import base64
import io
import math
from typing import NamedTuple

import numpy as np

from wtumi_core import names
from wtumi_core.signals import PLAN_PERIOD_S, Array
from wtumi_data.reporting.heatmaps import render_heatmap

_PLOT_WIDTH_PX = 600
_PLOT_HEIGHT_PX = 120
_MAX_BIN_COUNT = 200  # a longer curve is reduced to the minimum and the maximum of each bin
_FORCE_AXIS_STEP_N = 20.0  # the axis ends at a multiple of this, so that episodes can be compared visually
_TAXEL_SIZE_PX = 5


class ForcePlot(NamedTuple):
    """The geometry of an SVG plot of both palms' forces.

    Attributes:
        width: The width of the plot area in pixels.
        height: The height of the plot area in pixels.
        duration_s: The end of the time axis.
        max_force_n: The end of the force axis.
        points_by_side: The `points` attribute of each side's polyline.
    """

    width: int
    height: int
    duration_s: float
    max_force_n: float
    points_by_side: dict[str, str]


class TactileImage(NamedTuple):
    """A heatmap for an HTML `img` element.

    Attributes:
        data_uri: The PNG file, with one pixel per taxel.
        width: The displayed width in pixels.
        height: The displayed height in pixels.
    """

    data_uri: str
    width: int
    height: int


def make_force_plot(forces: Array) -> ForcePlot:
    """Scale and downsample (n, 2) `forces` in N at 50 Hz."""
    max_force_n = _FORCE_AXIS_STEP_N * max(np.ceil(forces.max() / _FORCE_AXIS_STEP_N), 1)
    points_by_side = {}
    for side, values in zip(names.SIDES, forces.T, strict=True):
        indices = _find_bin_extrema(values)
        xs = _PLOT_WIDTH_PX * indices / len(values)
        ys = _PLOT_HEIGHT_PX * (1 - values[indices] / max_force_n)
        points_by_side[side] = " ".join(f"{x:.0f},{y:.1f}" for x, y in zip(xs.tolist(), ys.tolist(), strict=True))
    return ForcePlot(_PLOT_WIDTH_PX, _PLOT_HEIGHT_PX, len(forces) * PLAN_PERIOD_S, max_force_n, points_by_side)


def make_tactile_image(counts: Array, full_scale: float) -> TactileImage:
    """Encode the heatmap of (rows, columns) `counts`, with colors from 0 to `full_scale`."""
    png = io.BytesIO()
    render_heatmap(counts, full_scale).save(png, "PNG")
    row_count, column_count = counts.shape
    return TactileImage(
        data_uri=f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}",
        width=_TAXEL_SIZE_PX * column_count,
        height=_TAXEL_SIZE_PX * row_count,
    )


def _find_bin_extrema(values: Array) -> Array:
    """Return the indices of each bin's minimum and maximum. Plain decimation would lose short spikes."""
    bin_size = math.ceil(len(values) / _MAX_BIN_COUNT)
    bins = np.pad(values, (0, -len(values) % bin_size), "edge").reshape(-1, bin_size)
    bin_starts = bin_size * np.arange(len(bins))
    return np.unique(bin_starts + np.stack([bins.argmin(axis=1), bins.argmax(axis=1)]))
