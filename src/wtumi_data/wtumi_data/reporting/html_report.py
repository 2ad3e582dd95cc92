"""The HTML report of `wtumi data inspect`, which is one file with no scripts and no external resources."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jinja2
import numpy as np

from wtumi_core import names
from wtumi_core.rig import Rig
from wtumi_core.signals import MAX_GAP_S, PLAN_PERIOD_S, Array
from wtumi_data.bag.recording import REFERENCE_TOPIC
from wtumi_data.episodes import contact_modes
from wtumi_data.episodes.resampling import MAX_CLOCK_OFFSET_S, EpisodeArrays
from wtumi_data.reporting.plots import ForcePlot, TactileImage, make_force_plot, make_tactile_image
from wtumi_data.reporting.summary import compute_mode_durations

_TEMPLATE_NAME = "report.html.jinja"
_PAD_ORDER = (names.FOREARMS[0], names.PALMS[0], names.CHEST, names.PALMS[1], names.FOREARMS[1])


class _ModeFigure(NamedTuple):
    """The tactile images of one frame that represents a contact mode."""

    mode: str
    duration_s: float
    frame_time_s: float
    images: dict[str, TactileImage]


class _EpisodeSection(NamedTuple):
    summary: dict[str, Any]
    force_plot: ForcePlot | None
    mode_figures: list[_ModeFigure]


class HtmlReport:
    """Collects episodes one at a time. It keeps their plots and summaries, but not their arrays."""

    def __init__(self, rig: Rig) -> None:
        """Create an empty report whose tactile images are scaled to the pads of `rig`."""
        self._full_scales = {name: rig.pads[name].full_scale for name in _PAD_ORDER if name in rig.pads}
        self._sections: list[_EpisodeSection] = []

    def add_episode(self, summary: dict[str, Any], arrays: EpisodeArrays | None) -> None:
        """Add an episode, given its `summary` from `summarize_episode` and its `arrays`, if it has any."""
        force_plot = make_force_plot(arrays.forces) if arrays else None
        mode_figures = self._make_mode_figures(summary, arrays) if arrays else []
        self._sections.append(_EpisodeSection(summary, force_plot, mode_figures))

    def render_page(self, headline: str, warnings: Sequence[str]) -> str:
        """Return the HTML document, with `headline` and `warnings` at its top."""
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader("wtumi_data", "reporting"),
            autoescape=True,
            finalize=_replace_unprintable,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        return environment.get_template(_TEMPLATE_NAME).render(
            headline=headline,
            warnings=warnings,
            sections=self._sections,
            full_scales=self._full_scales,
            color_scale=make_tactile_image(np.tile(np.linspace(0, 1, 33), (2, 1)), full_scale=1),
            mode_classes={contact_modes.format_mode(mode): f"m{mode}" for mode in range(contact_modes.MODE_COUNT)},
            reference_topic=REFERENCE_TOPIC,
            max_gap_s=MAX_GAP_S,
            max_clock_offset_s=MAX_CLOCK_OFFSET_S,
        )

    def _make_mode_figures(self, summary: dict[str, Any], arrays: EpisodeArrays) -> list[_ModeFigure]:
        contacts = contact_modes.detect_contacts(arrays)
        figures = []
        for mode, duration_s in compute_mode_durations(summary).items():
            frame_index = _find_representative_frame(mode, summary["contact_modes"], contacts)
            images = {
                pad: make_tactile_image(arrays.counts[pad][frame_index], full_scale)
                for pad, full_scale in self._full_scales.items()
                if pad in arrays.counts
            }
            figures.append(_ModeFigure(mode, duration_s, frame_index * PLAN_PERIOD_S, images))
        return figures


def _find_representative_frame(mode: str, segments: Sequence[dict[str, Any]], contacts: Array) -> int:
    """Return the index of the middle frame of the longest segment of `mode`."""
    mode_segments = [segment for segment in segments if segment["mode"] == mode]
    longest = max(mode_segments, key=lambda segment: segment["stop_s"] - segment["start_s"])
    start = round(longest["start_s"] / PLAN_PERIOD_S)
    stop = round(longest["stop_s"] / PLAN_PERIOD_S)
    # A segment includes short runs of other modes, whose frames must not represent it.
    expected_contacts = [part in mode.split("+") for part in contact_modes.CONTACT_PARTS]
    frame_indices = start + np.flatnonzero((contacts[start:stop] == expected_contacts).all(axis=1))
    return int(frame_indices[len(frame_indices) // 2])


def _replace_unprintable(value: object) -> object:
    """Replace control characters and undecodable bytes, which text from a bag or a path can contain, by `?`."""
    # Macros return a subclass of str, which holds markup that must pass unchanged.
    if type(value) is not str or value.isprintable():
        return value
    return "".join(character if character.isprintable() else "?" for character in value)
