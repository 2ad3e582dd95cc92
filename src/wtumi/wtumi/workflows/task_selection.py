"""Selects the task to simulate for a policy or a bag. This module requires the extra `sim`."""

from wtumi_core.errors import WtumiError
from wtumi_trials.task import BUILT_IN_TASKS, Task, is_simulated_task, resolve_task


def select_task(requested_task: str | None, recorded_task: str, source_name: str) -> Task:
    """Load the task that the user requests or, without one, the task that a policy or a bag records.

    Args:
        requested_task: The name of a built-in task or the path of a task file, if the user gave one.
        recorded_task: The task name in the policy or the bag, which is empty if it records none.
        source_name: The policy or the episode, for the error message.

    Returns:
        The task.

    Raises:
        WtumiError: No task is requested, and `recorded_task` is not a built-in one. A result on another object would
            be misleading.
    """
    if not requested_task and not is_simulated_task(recorded_task):
        problem = f"has the task {recorded_task!r}, which is not simulated" if recorded_task else "records no task"
        raise WtumiError(
            f"{source_name} {problem}; choose the task to simulate with --task: "
            f"{', '.join(BUILT_IN_TASKS)}, or a task's .py file"
        )
    return resolve_task(requested_task, recorded_task)
