"""Runs one trial through the live deploy graph."""

import dataclasses
import itertools
import os
import time
from pathlib import Path
from typing import Any

from wtumi.bringup.graph_builder import build_graph
from wtumi.bringup.in_process import start_in_process
from wtumi.config import load_policy_or_bundled, load_rig
from wtumi.workflows.arguments import (
    DEFAULT_EVALUATION_SEED,
    SEED_RANGE,
    StrPath,
    to_optional_path,
    to_task_name,
)
from wtumi.workflows.demo.observer import TrialObserver
from wtumi.workflows.task_selection import select_task
from wtumi.workflows.warning_log import MessageCallback
from wtumi_core.errors import WtumiError
from wtumi_core.ros.executor import spin
from wtumi_core.ros.node import OK
from wtumi_core.utils.files import check_new_file

_TIMEOUT_MARGIN_S = 120.0  # In addition to the task's duration.


@dataclasses.dataclass(frozen=True)
class DemoResult:
    """The result of `run_demo`.

    Attributes:
        trial: The trial's `seed`, `success`, `reason` and final metrics.
        summary: What the robot achieved, such as "turned the ball 90 degrees".
        planner_rate_hz: The mean rate of plans during the trial.
        console_url: The address of the console, or None if it did not start.
        figure_file: The absolute path of the PNG file.
    """

    trial: dict[str, Any]
    summary: str
    planner_rate_hz: float
    console_url: str | None
    figure_file: Path

    @property
    def success(self) -> bool:
        """Whether the trial met the task's success rule."""
        return self.trial["success"]


def run_demo(
    *,
    task: StrPath | None = None,
    seed: int = DEFAULT_EVALUATION_SEED,
    policy: StrPath | None = None,
    output_file: StrPath | None = None,
    on_message: MessageCallback | None = None,
) -> DemoResult:
    """Run one simulated trial in real time, and plot it. This module requires ROS and the extra `console`.

    If a browser has the console open at the end of the trial, the graph keeps running until it closes the page.

    Args:
        task: The name of a built-in task, or the path of a task's .py file. The default is the policy's task, and
            without a policy the ball.
        seed: The random seed of the object and the sensors.
        policy: A policy's directory, or None for the bundled policy of `task`.
        output_file: A new PNG file, by default the first unused wtumi_demo*.png in the working directory.
        on_message: Called with instructions for the user.

    Returns:
        The trial's outcome and the figure's file.

    Raises:
        WtumiError: An argument is invalid, or the trial times out or ends before the planner runs.
    """
    seed = SEED_RANGE.validate("seed", seed)
    figure_path = to_optional_path(output_file) or _find_unused_figure_path()
    check_new_file(figure_path, ".png")
    task_name = to_task_name(task)
    policy_directory = to_optional_path(policy)
    metadata = load_policy_or_bundled(policy_directory, task_name)
    simulated_task = select_task(task_name, metadata.task.name, f"the policy {metadata.directory}")
    launch_arguments = {
        "namespace": f"wtumi_demo_{os.getpid()}",  # In its own namespace, it cannot reach a robot or another graph.
        "trials": "1",
        "seed": str(seed),
        "policy": str(policy_directory or ""),
        "task": task_name or "",
        "console": "true",
    }
    graph = build_graph("deploy", launch_arguments)
    with start_in_process(graph) as nodes:
        observer = TrialObserver(graph.namespace)
        nodes["demo"] = observer
        timeout_s = _TIMEOUT_MARGIN_S + simulated_task.duration
        deadline = time.monotonic() + timeout_s
        if not spin(nodes.values(), lambda: bool(observer.trial_result) or time.monotonic() > deadline):
            raise KeyboardInterrupt
        if not observer.trial_result:
            status = nodes["trials"].get_diagnostics().message
            raise WtumiError(f"the trial did not finish within {timeout_s:g} s: {status}")
        console_diagnostics = observer.control_client.get_diagnostics("console")
        if observer.is_console_open:
            if on_message is not None:
                on_message(
                    "The trial is over. For another: Release, Grasp and Start. To end: close the page, or Ctrl-C."
                )
            spin(nodes.values(), lambda: not observer.is_console_open)

    # matplotlib and the renderer are imported only now, so that they do not delay the trial.
    from wtumi.workflows.demo.figure import save_demo_figure

    trace = observer.build_trace()
    save_demo_figure(trace, observer.trial_result, simulated_task, load_rig(), figure_path)
    return DemoResult(
        trial=observer.trial_result,
        summary=simulated_task.format_result(observer.trial_result),
        planner_rate_hz=trace.planner_rate_hz,
        console_url=console_diagnostics.message if console_diagnostics.level == OK else None,
        figure_file=figure_path.absolute(),
    )


def _find_unused_figure_path() -> Path:
    numbered_paths = (Path(f"wtumi_demo_{number}.png") for number in itertools.count(2))
    return next(path for path in itertools.chain([Path("wtumi_demo.png")], numbered_paths) if not path.exists())
