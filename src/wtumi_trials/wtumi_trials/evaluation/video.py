"""Trials as an MP4 video: the robot, its tactile images, and planned against measured force."""

import contextlib
import functools
import io
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from PIL import Image, ImageDraw

from wtumi_core import names
from wtumi_core.rig import Rig
from wtumi_core.signals import Array, Contact
from wtumi_data.reporting.heatmaps import load_font, render_pad_heatmaps
from wtumi_force.calibration import MAX_FORCE_N
from wtumi_force.estimator import PadEstimator
from wtumi_sim.rendering.camera import Camera
from wtumi_sim.simulator import Simulator
from wtumi_sim.truth import Truth
from wtumi_sim.world import World
from wtumi_trials.rollout.callback import RolloutCallback
from wtumi_trials.rollout.sequencer import TrialResult
from wtumi_trials.task import Task

_FRAME_RATE_HZ = 25
_STATES_PER_FRAME = 2  # the ground truth comes at 50 Hz
_VIEW_SIZE_PX = 480  # the robot's square view, and the video's height
_PANEL_WIDTH_PX = 384
_MARGIN_PX = 16
_PLOT_HEIGHT_PX = 84
_PLOT_GAP_PX = 34
_HEATMAP_TOP_PX = 76
_PLANNED_COLOR = (240, 130, 20)
_MEASURED_COLOR = (30, 30, 30)
_get_camera = functools.lru_cache(1)(Camera)


class _FrameState(NamedTuple):
    joint_positions: Array
    truth: Truth
    tactile_counts: dict[str, Array]
    contacts: dict[str, Contact]
    planned_forces: list[float]


class VideoRecorder(RolloutCallback):
    """Stores a trial's states, and renders them once its result is known."""

    def __init__(self, rig: Rig, task: Task) -> None:
        self._rig = rig
        self._task = task
        self._tactile_counts: dict[str, Array] = {}
        self._contacts = dict.fromkeys(names.PALMS, Contact(0.0, (0.0, 0.0)))
        self._planned_forces = [0.0, 0.0]
        self._states: list[_FrameState] = []

    def on_pad(self, now: float, name: str, raw: Array, pad: PadEstimator, contact: Contact | None) -> None:
        if pad.baseline is not None:
            self._tactile_counts[name] = raw - pad.baseline
        if contact is not None:
            self._contacts[name] = contact

    def on_planned_forces(self, now: float, forces: Array) -> None:
        self._planned_forces = forces.tolist()

    def on_truth(self, now: float, truth: Truth, world: World) -> None:
        assert isinstance(world, Simulator)
        state = _FrameState(
            world.get_joint_positions(), truth, dict(self._tactile_counts), dict(self._contacts), self._planned_forces
        )
        self._states.append(state)

    def encode_clip(self, result: TrialResult) -> bytes:
        """Return the content of an MP4 file that shows the trial from its start, captioned with `result`.

        A trial that never started is shown from time 0.
        """
        states = [state for state in self._states if state.truth.elapsed > 0] or self._states
        measured_forces = np.array([[contact.force for contact in state.contacts.values()] for state in states])
        planned_forces = np.array([state.planned_forces for state in states])
        outcome = "success" if result.success else f"failure, {result.reason}"
        buffer = io.BytesIO()
        with av.open(buffer, "w", "mp4") as container:
            stream = container.add_stream("h264", _FRAME_RATE_HZ, {"preset": "veryfast", "crf": "20", "bf": "0"})
            stream.cctx.width = _VIEW_SIZE_PX + _PANEL_WIDTH_PX
            stream.cctx.height = _VIEW_SIZE_PX
            stream.cctx.thread_count = 1
            for index in range(0, len(states), _STATES_PER_FRAME):
                image = self._render_frame(states[index], f"Seed {result.seed}: {outcome}")
                _plot_forces(image, measured_forces[: index + 1], planned_forces[: index + 1], len(states))
                container.mux(stream.encode(av.VideoFrame.from_image(image)))
            container.mux(stream.encode())
        return buffer.getvalue()

    def _render_frame(self, state: _FrameState, caption: str) -> Image.Image:
        image = Image.new("RGB", (_VIEW_SIZE_PX + _PANEL_WIDTH_PX, _VIEW_SIZE_PX), "white")
        camera = _get_camera(self._rig, self._task.thing, _VIEW_SIZE_PX)
        image.paste(camera.render(state.joint_positions, state.truth))
        centroids = {palm: contact.centroid for palm, contact in state.contacts.items() if contact.force > 0}
        heatmaps = render_pad_heatmaps(state.tactile_counts, centroids, self._rig, _PANEL_WIDTH_PX - _MARGIN_PX)
        image.paste(heatmaps, (_VIEW_SIZE_PX, _HEATMAP_TOP_PX))
        draw = ImageDraw.Draw(image)
        title = f"Simulated, {state.truth.elapsed:.1f} s. {caption}"
        progress = self._task.format_result(vars(state.truth)).capitalize()
        draw.text((_VIEW_SIZE_PX, _MARGIN_PX), title, "black", load_font(15))
        draw.text((_VIEW_SIZE_PX, _MARGIN_PX + 24), progress, "black", load_font(15))
        return image


def concatenate_clips(clip_paths: Sequence[Path], output_path: Path) -> list[float]:
    """Write `clip_paths` one after another without encoding them again, and return each one's start time in s."""
    start_times = []
    frame_count = 0
    stream = None
    with av.open(output_path, "w", "mp4") as output:
        for clip_path in clip_paths:
            start_times.append(frame_count / _FRAME_RATE_HZ)
            with contextlib.closing(av.open(clip_path)) as clip:
                stream = stream or output.add_stream_from_template(clip.streams.video[0])
                for packet in clip.demux(video=0):
                    if not packet.size:
                        continue
                    packet.stream = stream
                    packet.time_base = Fraction(1, _FRAME_RATE_HZ)
                    packet.pts = frame_count
                    packet.dts = frame_count
                    packet.duration = 1
                    output.mux(packet)
                    frame_count += 1
    return start_times


def _plot_forces(image: Image.Image, measured_forces: Array, planned_forces: Array, total_state_count: int) -> None:
    """Plot both palms' (n, 2) forces on time axes that span `total_state_count` states."""
    draw = ImageDraw.Draw(image)
    left = _VIEW_SIZE_PX
    width = _PANEL_WIDTH_PX - _MARGIN_PX
    x_coordinates = left + np.arange(len(measured_forces)) * width / total_state_count
    for side_index, side in enumerate(names.SIDES):
        bottom = _VIEW_SIZE_PX - _MARGIN_PX - (1 - side_index) * (_PLOT_HEIGHT_PX + _PLOT_GAP_PX)
        top = bottom - _PLOT_HEIGHT_PX
        draw.rectangle((left, top, left + width, bottom), outline="lightgrey")
        draw.text((left, top - 4), f"{side} palm, 0 to {MAX_FORCE_N:g} N: measured", "black", load_font(13), "lb")
        draw.text((left + width, top - 4), "planned", _PLANNED_COLOR, load_font(13), "rb")
        for forces, color, line_width in ((planned_forces, _PLANNED_COLOR, 3), (measured_forces, _MEASURED_COLOR, 1)):
            palm_forces = forces[:, side_index]
            if np.isfinite(palm_forces).all():
                y_coordinates = bottom - _PLOT_HEIGHT_PX * np.minimum(palm_forces / MAX_FORCE_N, 1)
                draw.line(np.column_stack([x_coordinates, y_coordinates]).ravel().tolist(), color, line_width)
