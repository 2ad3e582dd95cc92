import numpy as np
import pytest

from wtumi_data.reporting.heatmaps import render_pad_heatmaps

FULL_SCALE_COLOR = [252, 255, 164]
CENTROID_COLOR = [0, 230, 255]


@pytest.mark.parametrize("pad_name", ["left_palm", "chest", "right_forearm"])
@pytest.mark.parametrize("passes_centroid", [True, False])
def test_centroid_is_drawn_at_center_of_patch(rig, pad_name, passes_centroid):
    pad = rig.pads[pad_name]
    counts = np.zeros(pad.grid)
    counts[9:14, 1:6] = pad.full_scale
    centroid = tuple(pad.compute_taxel_positions()[counts.ravel() > 0].mean(axis=0))
    centroids = {pad_name: centroid} if passes_centroid else {}
    pixels = np.asarray(render_pad_heatmaps({pad_name: counts}, centroids, rig, 800))
    patch_pixels = np.argwhere((pixels == FULL_SCALE_COLOR).all(axis=2))
    marker_pixels = np.argwhere((pixels == CENTROID_COLOR).all(axis=2))
    patch_center = (patch_pixels.min(axis=0) + patch_pixels.max(axis=0)) / 2
    assert marker_pixels.mean(axis=0) == pytest.approx(patch_center, abs=1.5)
