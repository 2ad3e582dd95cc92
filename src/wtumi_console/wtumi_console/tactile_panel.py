"""The console's panel with the pads' heatmaps, and with plots of the predicted and the measured force."""

import math

import numpy as np
import viser

from wtumi_console.scene import SIDE_COLORS
from wtumi_core import names
from wtumi_core.rig import Rig
from wtumi_core.signals import Array
from wtumi_data.bag.snapshot import TopicSnapshot
from wtumi_data.reporting.heatmaps import render_pad_heatmaps
from wtumi_force.calibration import MAX_FORCE_N

_PANEL_WIDTH_PX = 440
_PREDICTION_AGE_S = 0.1  # the plotted prediction comes from a plan that is at least this old


def read_force_sample(snapshot: TopicSnapshot) -> list[float]:
    """Read one row of the force plots from `snapshot`.

    Returns:
        The time in s, the left and the right measured force, and the left and the right predicted force. Forces are
        in N, and NaN where they are missing.
    """
    measured_forces = (contact.force if contact else math.nan for contact in snapshot.get_contacts())
    return [snapshot.time, *measured_forces, *snapshot.get_planned_forces(_PREDICTION_AGE_S)]


class TactilePanel:
    """A panel that is docked at the left of the scene."""

    def __init__(self, gui: viser.GuiApi, rig: Rig) -> None:
        self._rig = rig
        panel = gui.add_panel()
        with panel.add_tab("Touch"):
            empty_image = np.asarray(render_pad_heatmaps({}, {}, rig, _PANEL_WIDTH_PX))
            self._heatmap_image = gui.add_image(empty_image, format="png")
            self._plots = [_add_force_plot(gui, side) for side in names.SIDES]
            gui.add_html(
                f"<small style='padding:1em'>Dark: measured. Color: predicted {_PREDICTION_AGE_S} s earlier.</small>"
            )
        panel.dock_left()
        panel.set_width(_PANEL_WIDTH_PX)

    def update_heatmaps(self, snapshot: TopicSnapshot) -> None:
        """Draw the pads' counts in `snapshot`, with the palms' centroids that the admittance controller receives."""
        counts_by_pad = {}
        for pad_name in self._rig.pads:
            counts = snapshot.get_tactile_counts(pad_name)
            if counts is not None:
                counts_by_pad[pad_name] = counts
        contacts = zip(names.PALMS, snapshot.get_contacts(), strict=True)
        centroids = {palm: contact.centroid for palm, contact in contacts if contact and contact.force > 0}
        self._heatmap_image.image = np.asarray(
            render_pad_heatmaps(counts_by_pad, centroids, self._rig, _PANEL_WIDTH_PX)
        )

    def update_plots(self, samples: Array, time_origin: float, cursor_time: float | None = None) -> None:
        """Draw both force plots.

        Args:
            samples: (n, 5) rows from `read_force_sample`, in order of time.
            time_origin: The time that the plots show as 0, in s.
            cursor_time: The time after `time_origin` at which the measured force is highlighted, in s, or None.
        """
        times = samples[:, 0] - time_origin
        measured_forces = samples[:, 1:3]
        predicted_forces = samples[:, 3:5]
        for side_index, plot in enumerate(self._plots):
            cursor_forces = np.full(len(samples), np.nan)
            if cursor_time is not None:
                cursor_index = min(int(times.searchsorted(cursor_time)), len(samples) - 1)
                cursor_forces[cursor_index] = measured_forces[cursor_index, side_index]
            plot.data = (times, measured_forces[:, side_index], predicted_forces[:, side_index], cursor_forces)


def _add_force_plot(gui: viser.GuiApi, side: str) -> viser.GuiUplotHandle:
    return gui.add_uplot(
        data=(np.arange(2.0), *np.full((3, 2), np.nan)),
        series=(
            {"label": "s"},
            {"label": "measured", "stroke": "#222", "width": 1.5, "points": {"show": False}},
            {"label": "predicted", "stroke": f"rgb{SIDE_COLORS[side]}", "width": 2, "points": {"show": False}},
            {"label": "now", "stroke": "red", "points": {"show": True, "size": 10, "fill": "red"}},
        ),
        title=f"{side} palm, N against s",
        scales={"x": {"time": False}, "y": {"auto": False, "range": (0, MAX_FORCE_N + 1)}},
        legend={"show": False},
        height=150,
    )
