"""A resumable pipeline of `wtumi` commands that depend on each other and share one output directory."""

import concurrent.futures
import contextlib
import graphlib
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import filelock
from tqdm import tqdm

from wtumi_core.errors import WtumiError
from wtumi_correction.label_paths import LABELS_SUFFIX
from wtumi_planner.checkpoint import TRAINING_STATE_FILE

# This subdirectory holds the result of each step. It also marks the output directory as a pipeline's.
_RESULTS_DIRECTORY = "wtumi_results"


class Step(NamedTuple):
    """One `wtumi` command. It runs in the output directory, where its output has the name of the step.

    Attributes:
        command: The arguments of `wtumi`, separated by spaces.
        dependencies: The names of the steps whose outputs the command reads.
        copy_from: A step whose bag is first hard-linked under this step's name, so that it can get separate labels.
            That step is a dependency too.
        runs_trials: Whether the command runs simulations, and therefore accepts `--scheduler`.
    """

    command: str
    dependencies: tuple[str, ...] = ()
    copy_from: str | None = None
    runs_trials: bool = False


def run_steps(
    steps: Mapping[str, Step],
    targets: Iterable[str],
    output_directory: Path,
    worker_count: int,
    substitutions: Mapping[str, list[str]] | None = None,
    scheduler: str | None = None,
) -> dict[str, Any]:
    """Run steps and their dependencies. A step that finished in an earlier call is not run again.

    Args:
        steps: Every step, by name. Among the steps that are ready, the earliest in this mapping starts first.
        targets: The names of the steps to run.
        output_directory: A new or empty directory, or that of an earlier call.
        worker_count: The number of steps to run at a time.
        substitutions: Replacements for single arguments. They name files of this machine, and are not recorded.
        scheduler: The address of a Dask scheduler for the steps that run trials. It is not recorded either.

    Returns:
        The JSON output of each target and dependency, by name.

    Raises:
        WtumiError: If a command fails, or if the directory is locked or has other content.
    """
    dependencies = _collect_dependencies(steps, targets)
    sorter = graphlib.TopologicalSorter(dependencies)
    sorter.prepare()
    results: dict[str, Any] = {}
    running: dict[concurrent.futures.Future[Any], str] = {}
    ready: list[str] = []
    with (
        _lock_output_directory(output_directory),
        concurrent.futures.ThreadPoolExecutor(worker_count) as pool,
        tqdm(desc="steps", total=len(dependencies)) as progress,
    ):
        while sorter.is_active():
            ready = sorted([*ready, *sorter.get_ready()], key=list(steps).index)
            while ready and len(running) < worker_count:
                name = ready.pop(0)
                arguments = _build_arguments(steps[name], substitutions or {}, scheduler)
                running[pool.submit(_load_or_run_step, name, steps[name], output_directory, arguments)] = name
            progress.set_postfix_str(", ".join(running.values()))
            for future in concurrent.futures.wait(running, return_when="FIRST_COMPLETED").done:
                name = running.pop(future)
                results[name] = future.result()
                sorter.done(name)
                progress.update()
    return results


def _collect_dependencies(steps: Mapping[str, Step], targets: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """Return the direct dependencies of `targets` and of every step that they depend on."""
    dependencies: dict[str, tuple[str, ...]] = {}
    pending = list(targets)
    while pending:
        name = pending.pop()
        if name not in dependencies:
            step = steps[name]
            dependencies[name] = (*step.dependencies, step.copy_from) if step.copy_from else step.dependencies
            pending += dependencies[name]
    return dependencies


@contextlib.contextmanager
def _lock_output_directory(directory: Path) -> Iterator[None]:
    results_directory = directory / _RESULTS_DIRECTORY
    has_content = directory.exists() and (not directory.is_dir() or any(directory.iterdir()))
    if has_content and not results_directory.is_dir():
        raise WtumiError(f"{directory} exists, and `wtumi reproduce` did not create it; choose a new directory")
    results_directory.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(results_directory / "lock").acquire(blocking=False)
    except filelock.Timeout:
        raise WtumiError(f"another `wtumi reproduce` is running in {directory}") from None
    with lock:
        yield


def _build_arguments(step: Step, substitutions: Mapping[str, list[str]], scheduler: str | None) -> list[str]:
    arguments = [item for argument in step.command.split() for item in substitutions.get(argument, [argument])]
    if scheduler is not None and step.runs_trials:
        arguments.append(f"--scheduler={scheduler}")
    return arguments


def _load_or_run_step(name: str, step: Step, directory: Path, arguments: list[str]) -> Any:
    result_path = directory / _RESULTS_DIRECTORY / f"{name}.json"
    if result_path.exists():
        record = json.loads(result_path.read_bytes())
        if record["command"] != step.command:
            raise WtumiError(
                f"{directory} was made with `{record['command']}`, not `{step.command}`; choose a new directory"
            )
        return record["result"]

    output_path = directory / name
    start_marker = directory / _RESULTS_DIRECTORY / f"{name}.begun"
    if (output_path / TRAINING_STATE_FILE).exists():
        arguments.append("--resume")
    elif start_marker.exists():  # An interrupted attempt may have left partial output.
        shutil.rmtree(output_path, ignore_errors=True)
        (directory / f"{name}{LABELS_SUFFIX}").unlink(missing_ok=True)
    elif output_path.exists():
        raise WtumiError(f"{output_path} exists, but the step {name} did not create it; move it elsewhere")
    start_marker.touch()
    if step.copy_from:
        shutil.copytree(directory / step.copy_from, output_path, copy_function=os.link)

    process = subprocess.run(
        [sys.executable, "-m", "wtumi", *arguments, "--json"],
        cwd=directory,
        env=os.environ | {"OMP_NUM_THREADS": "1", "TQDM_DISABLE": "1"},
        capture_output=True,
        text=True,
    )
    if process.returncode:
        last_line = process.stderr.strip().rpartition("\n")[2]
        raise WtumiError(f"`wtumi {step.command}` failed in {directory}: {last_line}")
    result = json.loads(process.stdout)
    start_marker.write_text(json.dumps({"command": step.command, "result": result}))
    start_marker.replace(result_path)  # The rename is atomic, so a result file is always complete.
    return result
