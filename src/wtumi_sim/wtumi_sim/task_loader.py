"""Running task files, which are Python files that set `TASK`. The simulator needs only `TASK.thing`."""

import contextlib
import functools
import runpy
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wtumi_core.errors import WtumiError


@functools.cache
def run_task_file(path: Path) -> Any:
    """Run the task file at `path`, once per process, and return its `TASK`, or None if it sets none.

    The file does not become an importable module, so cloudpickle serializes its functions and classes by value.

    Raises:
        WtumiError: If the file does not exist, or its code raises an exception.
    """
    if not path.is_file():
        raise WtumiError(f"the task file {path} does not exist")
    with wrap_task_errors(path):
        return runpy.run_path(str(path)).get("TASK")


@contextlib.contextmanager
def wrap_task_errors(path: Path) -> Iterator[None]:
    """Convert any exception to a `WtumiError` that names the task file `path` and the failing line in it."""
    try:
        yield
    except Exception as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        location = f"{path}, line {frames[-1].lineno}" if frames else str(path)
        description = str(error) if isinstance(error, WtumiError) else f"{type(error).__name__}: {error}"
        raise WtumiError(f"{location}: {description}") from None
