"""A scanline triangle rasterizer with a depth buffer. OpenGL would need a display, a GPU or a system package."""

from typing import NamedTuple

import numpy as np

from wtumi_core.signals import Array

# A buffer entry has the inverse depth in its high bits, so that the maximum is the nearest triangle. The low bits
# have that triangle's index plus one.
_INDEX_BITS = 24
_BATCH_COUNT = 8  # The arrays of a batch stay in the CPU cache, and in memory that the process has already mapped.


class _Vertices(NamedTuple):
    """Equally long arrays of pixel coordinates and inverse depths."""

    x: Array
    y: Array
    z: Array


def rasterize_triangles(triangles: Array, size: int) -> Array:
    """Find the nearest triangle at each pixel of a square image.

    Args:
        triangles: The (n, 3, 3) vertices: x and y in pixels, and an inverse depth from 0 to 1, which is interpolated
            linearly in x and y.
        size: Width and height of the image, in pixels.

    Returns:
        The (size, size) indices of the nearest triangles, with -1 where there is none.
    """
    buffer = np.zeros(size * size, np.int64)
    for batch_index in range(_BATCH_COUNT):
        triangle_ids = np.arange(batch_index, len(triangles), _BATCH_COUNT) + 1
        _draw_triangles(buffer, triangles[batch_index::_BATCH_COUNT], triangle_ids, size)
    buffer &= 2**_INDEX_BITS - 1
    buffer -= 1
    return buffer.reshape(size, size)


def _draw_triangles(buffer: Array, triangles: Array, triangle_ids: Array, size: int) -> None:
    """Split `triangles` into one horizontal span for each pixel row, and write the spans' pixels to `buffer`."""
    triangles = np.take_along_axis(triangles, triangles[:, :, 1].argsort(axis=1)[:, :, None], axis=1)
    triangle_indices, y = _expand_ranges(triangles[:, 0, 1], triangles[:, 2, 1], size)
    top, middle, bottom = (
        _Vertices(*(coordinate[triangle_indices] for coordinate in vertex)) for vertex in triangles.transpose(1, 2, 0)
    )

    # One end of a span lies on the long edge, from top to bottom. The other lies on one of the two short edges.
    is_above_middle = y < middle.y
    short_edge_start = _select_vertices(is_above_middle, top, middle)
    short_edge_end = _select_vertices(is_above_middle, middle, bottom)
    long_x, long_z = _interpolate_edge(top, bottom, y)
    short_x, short_z = _interpolate_edge(short_edge_start, short_edge_end, y)

    span_indices, x = _expand_ranges(np.minimum(long_x, short_x), np.maximum(long_x, short_x), size)
    with np.errstate(divide="ignore", invalid="ignore"):  # A span of zero width has no pixels, so its slope is unused.
        slope = (short_z - long_z) / (short_x - long_x)
    inverse_depth = long_z[span_indices] + slope[span_indices] * (x - long_x[span_indices])
    depth_bits = (inverse_depth * 2**_INDEX_BITS).astype(np.int64) << _INDEX_BITS
    pixel_indices = (size * y.astype(int))[span_indices] + x.astype(int)
    np.maximum.at(buffer, pixel_indices, depth_bits | triangle_ids[triangle_indices][span_indices])


def _select_vertices(condition: Array, if_true: _Vertices, if_false: _Vertices) -> _Vertices:
    return _Vertices(*(np.where(condition, *options) for options in zip(if_true, if_false, strict=True)))


def _interpolate_edge(start: _Vertices, end: _Vertices, y: Array) -> tuple[Array, Array]:
    """Return the x and the inverse depth at which each edge crosses its pixel row `y`."""
    fraction = (y - start.y) / (end.y - start.y)
    return start.x + fraction * (end.x - start.x), start.z + fraction * (end.z - start.z)


def _expand_ranges(lower: Array, upper: Array, size: int) -> tuple[Array, Array]:
    """List the integers in each range [lower, upper) that lie in [0, size).

    Returns:
        The index of each integer's range, and the integers as float32.
    """
    starts = np.clip(np.ceil(lower), 0, size).astype(int)
    stops = np.clip(np.ceil(upper), 0, size).astype(int)
    lengths = stops - starts
    range_indices = np.repeat(np.arange(len(starts)), lengths)
    values = np.arange(len(range_indices)) + (stops - np.cumsum(lengths))[range_indices]
    return range_indices, values.astype(np.float32)
