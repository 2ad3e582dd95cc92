"""Heatmaps of tactile images: of one pad, or of all pads in a row with their contact centroids."""

import functools
from collections.abc import Mapping

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from wtumi_core import names
from wtumi_core.rig import Pad, Rig
from wtumi_core.signals import Array

_COLOR_LEVEL_COUNT = 32
# These approximate matplotlib's inferno, without the cost of importing matplotlib.
_COLOR_STOPS = np.array([[0, 0, 4], [87, 16, 110], [188, 55, 84], [249, 142, 9], [252, 255, 164]])
_LEVEL_POSITIONS = np.linspace(0, len(_COLOR_STOPS) - 1, _COLOR_LEVEL_COUNT)
_PALETTE = np.column_stack(
    [np.interp(_LEVEL_POSITIONS, range(len(_COLOR_STOPS)), channel) for channel in _COLOR_STOPS.T]
).astype(np.uint8)
_PAD_ORDER = ("right_forearm", "right_palm", "chest", "left_palm", "left_forearm")  # as seen when facing the robot
_CONTACT_THRESHOLD = 0.03  # fraction of the full scale, which is above the noise of an unloaded taxel
_CENTROID_COLOR = (0, 230, 255)


def render_heatmap(counts: Array, full_scale: float) -> Image.Image:
    """Render (rows, columns) `counts` with one pixel per taxel. Color follows `sqrt(counts / full_scale)`."""
    levels = np.rint((_COLOR_LEVEL_COUNT - 1) * np.sqrt(np.clip(counts / full_scale, 0, 1))).astype(np.uint8)
    image = Image.fromarray(levels)
    image.putpalette(_PALETTE[: levels.max() + 1].tobytes())
    return image


def render_pad_heatmaps(
    counts: Mapping[str, Array], centroids: Mapping[str, tuple[float, float]], rig: Rig, width: int
) -> Image.Image:
    """Render the heatmaps of all pads side by side, with their names.

    Args:
        counts: Each pad's (rows, columns) counts above its baseline. A missing pad is drawn gray.
        centroids: Each pad's contact centroid in m from its center. A missing pad uses the weighted mean of its counts.
        rig: The rig that defines the pads.
        width: The width of the result in pixels.
    """
    pads = {name: rig.pads[name] for name in _PAD_ORDER if name in rig.pads}
    aspect_ratios = np.array([min(pad.grid) / max(pad.grid) for pad in pads.values()])
    gap = width // 50
    font_size = width // 38
    tile_height = round(min((width - gap * len(pads)) / aspect_ratios.sum(), 0.4 * width))
    image = Image.new("RGB", (width, tile_height + 2 * font_size), "white")
    draw = ImageDraw.Draw(image)
    font = load_font(font_size)
    left = round((width - tile_height * aspect_ratios.sum() - gap * (len(pads) - 1)) / 2)
    for (name, pad), aspect_ratio in zip(pads.items(), aspect_ratios, strict=True):
        tile_width = round(tile_height * aspect_ratio)
        center_x = left + tile_width / 2
        if name in counts:
            size = (tile_width, tile_height)
            tile = _render_tile(counts[name], centroids.get(name), pad, size, transpose=name in names.FOREARMS)
            image.paste(tile, (left, 0))
        else:
            draw.rectangle((left, 0, left + tile_width, tile_height), fill="lightgrey")
            draw.text((center_x, tile_height / 2), "no data", fill="black", font=font, anchor="mm")
        draw.text((center_x, tile_height + font_size), name.replace("_", " "), fill="black", font=font, anchor="mm")
        left += tile_width + gap
    return image


@functools.cache
def load_font(size: int) -> ImageFont.ImageFont | ImageFont.FreeTypeFont:
    """Load Pillow's built-in font, which needs no system fonts, at `size` pixels."""
    return ImageFont.load_default(size)


def _render_tile(
    counts: Array, centroid: tuple[float, float] | None, pad: Pad, size: tuple[int, int], transpose: bool
) -> Image.Image:
    tile = render_heatmap(counts.T if transpose else counts, pad.full_scale).resize(size).convert("RGB")
    grid_fractions = _locate_centroid(counts, centroid, pad)
    if grid_fractions is None:
        return tile
    # A palm's centroid can lie outside its taxels.
    x, y = np.clip(grid_fractions if transpose else grid_fractions[::-1], 0, 1) * size
    _, height = size
    ImageDraw.Draw(tile).circle((x, y), height / 22, fill=_CENTROID_COLOR, outline="black", width=max(height // 80, 1))
    return tile


def _locate_centroid(counts: Array, centroid: tuple[float, float] | None, pad: Pad) -> Array | None:
    """Return the centroid's row and column as fractions of the grid, or None if there is no contact."""
    if centroid is not None:
        return np.asarray(0.5 + np.divide(centroid, np.multiply(pad.grid, pad.pitch)))
    weights = np.where(counts > _CONTACT_THRESHOLD * pad.full_scale, counts, 0).ravel()
    if not weights.any():
        return None
    mean_indices = np.indices(counts.shape).reshape(2, -1) @ weights / weights.sum()
    return np.asarray((mean_indices + 0.5) / counts.shape)
