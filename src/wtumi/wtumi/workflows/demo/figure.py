"""The demo's figure: the robot, its tactile images, the predicted and measured forces, and the task's progress."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from wtumi.workflows.demo.trace import Snapshot, TrialTrace
from wtumi_core import names
from wtumi_core.rig import Rig
from wtumi_core.signals import PLAN_PERIOD_S
from wtumi_data.reporting.heatmaps import render_pad_heatmaps
from wtumi_sim.rendering.camera import Camera
from wtumi_trials.task import Rule, Task

_PLOTTED_PLAN_STEP = 4  # The index of the force that is plotted from each plan.
_HEATMAP_WIDTH_PX = 400


def save_demo_figure(trace: TrialTrace, trial_result: dict[str, Any], task: Task, rig: Rig, path: Path) -> None:
    """Plot the `trace` and the `trial_result` of a trial of `task` on `rig`, and write a PNG file to `path`."""
    figure = Figure(figsize=(13, 9), layout="constrained")
    outcome = "success" if trial_result["success"] else f"failure, {trial_result['reason']}"
    summary = task.format_result(trial_result)
    figure.suptitle(
        f"Under a trained planner, a simulated G1 {summary} (seed {trial_result['seed']}: {outcome})", fontsize=14
    )
    snapshot_figure, plot_figure = figure.subfigures(2, 1, squeeze=False, height_ratios=[2, 3.2]).flat
    _draw_snapshots(snapshot_figure, trace.snapshots, Camera(rig, task.thing), rig)
    *force_axes, progress_axes = plot_figure.subplots(3, 1, sharex=True)
    for side_index, axes in enumerate(force_axes):
        _plot_forces(axes, trace, side_index)
    force_axes[0].legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False)
    _plot_progress(progress_axes, trace, task)
    figure.savefig(path, dpi=100)


def _draw_snapshots(figure: SubFigure, snapshots: Sequence[Snapshot], camera: Camera, rig: Rig) -> None:
    columns = figure.subplots(2, len(snapshots), squeeze=False, height_ratios=[3, 1.2]).T
    for (scene_axes, tactile_axes), snapshot in zip(columns, snapshots, strict=True):
        scene_axes.imshow(camera.render(snapshot.joint_positions, snapshot.ground_truth))
        scene_axes.set_title(f"{snapshot.ground_truth.elapsed:.1f} s", fontsize=11)
        scene_axes.set_axis_off()
        tactile_axes.imshow(render_pad_heatmaps(snapshot.tactile_counts, {}, rig, _HEATMAP_WIDTH_PX))
        tactile_axes.set_axis_off()


def _plot_forces(axes: Axes, trace: TrialTrace, side_index: int) -> None:
    axes.plot(*trace.measured_forces[side_index].T, color="0.25", linewidth=1, label="measured")
    times_s = [plan.times[_PLOTTED_PLAN_STEP] for plan in trace.plans]
    forces_n = [
        math.nan if plan.forces is None else plan.forces[_PLOTTED_PLAN_STEP, side_index] for plan in trace.plans
    ]
    horizon_s = (_PLOTTED_PLAN_STEP + 1) * PLAN_PERIOD_S
    axes.plot(times_s, forces_n, color="tab:orange", linewidth=1.2, label=f"predicted {horizon_s:g} s earlier")
    axes.set_ylabel(f"{names.SIDES[side_index]} palm, N")


def _plot_progress(axes: Axes, trace: TrialTrace, task: Task) -> None:
    metric, label = ("followed_m", "followed, m") if task.walks else ("rotation_deg", "rotation, degrees")
    times_s = [truth.elapsed for truth in trace.ground_truths]
    axes.plot(times_s, [getattr(truth, metric) for truth in trace.ground_truths])
    success_threshold = getattr(task.rule, f"min_{metric}") if isinstance(task.rule, Rule) else math.nan
    if math.isfinite(success_threshold):
        axes.axhline(success_threshold, color="0.5", linestyle=":", label="success threshold")
        axes.legend(loc="upper left", frameon=False)
    axes.set(xlabel="time since the object's support was removed, s", ylabel=label, xlim=(0, times_s[-1]))
