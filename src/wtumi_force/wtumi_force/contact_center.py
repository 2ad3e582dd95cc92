"""Estimation of the center of a contact on a pad."""

import math

import numpy as np
from scipy.linalg.lapack import dgesv  # np.linalg.solve takes four times as long, because of its checks.

from wtumi_core.rig import Pad
from wtumi_core.signals import Array

_RIDGE = 1e-14 * np.eye(4)  # This keeps the fit solvable for a patch of one row or column.
_MIN_ACTIVE_TAXELS = 24  # Fewer taxels do not determine a paraboloid.
# Between these patch radii, the estimate blends from the paraboloid's vertex to the centroid. A flat press has no peak.
_DOME_RADIUS_M = 0.05
_FLAT_RADIUS_M = 0.1


class ContactLocator:
    """Locates the peak of the pressure distribution on one pad.

    A palm's taxel array is narrower than a ball's contact patch, so the centroid of the counts barely moves with the
    contact. The squared pressure of an elastic contact is a paraboloid, and any part of it determines its vertex.
    """

    def __init__(self, pad: Pad) -> None:
        positions = pad.compute_taxel_positions()
        self._half_length = pad.size[0] / 2
        self._half_width = pad.size[1] / 2
        # The columns are 1, x, y and x^2 + y^2.
        self._basis = np.column_stack([np.ones(len(positions)), positions, np.square(positions).sum(axis=1)])
        self._basis_products = (self._basis[:, :, None] * self._basis[:, None]).reshape(-1, 16)

    def locate_contact(self, counts: Array) -> tuple[float, float]:
        """Estimate the center of a contact.

        Args:
            counts: (rows * columns,) thresholded counts, of which at least one is positive.

        Returns:
            x and y in the pad's frame, in m. For a small or flat patch, this is the centroid.
        """
        counts = counts.astype(float)
        total, x_moment, y_moment, _ = counts.dot(self._basis).tolist()
        x = x_moment / total
        y = y_moment / total
        # This is the matrix of the normal equations over the active taxels. Its first element is their number.
        moments = np.sign(counts).dot(self._basis_products).reshape(4, 4)
        if moments[0, 0] < _MIN_ACTIVE_TAXELS:
            return x, y
        level, x_slope, y_slope, curvature = dgesv(moments + _RIDGE, (counts * counts).dot(self._basis))[2].tolist()
        if curvature >= 0:
            return x, y
        peak_x = x_slope / (-2 * curvature)
        peak_y = y_slope / (-2 * curvature)
        radius = math.sqrt(max(peak_x**2 + peak_y**2 - level / curvature, 0))
        peak_weight = min(max((_FLAT_RADIUS_M - radius) / (_FLAT_RADIUS_M - _DOME_RADIUS_M), 0.0), 1.0)
        peak_x = min(max(peak_x, -self._half_length), self._half_length)
        peak_y = min(max(peak_y, -self._half_width), self._half_width)
        return x + peak_weight * (peak_x - x), y + peak_weight * (peak_y - y)
