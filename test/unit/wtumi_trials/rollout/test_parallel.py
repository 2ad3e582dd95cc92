import dataclasses
import os
import select
import subprocess
import sys

import pytest

from wtumi_core.errors import WtumiError
from wtumi_trials.rollout.parallel import map_cases

# It has no `__main__` guard, as a researcher's script may not.
BLOCKING_SCRIPT = """
import os, time
from wtumi_trials.rollout.parallel import map_cases

def block(case):
    os.write(1, f"{os.getpid()}\\n".encode())
    time.sleep(600)

list(map_cases(block, range(2), 2))
"""


def test_workers_return_results_in_order_and_raise_errors():
    def square(value):
        if value == 7:
            raise WtumiError("case 7 is invalid")
        return value**2

    results = map_cases(square, range(9), 2)
    assert [next(results) for _ in range(7)] == [0, 1, 4, 9, 16, 25, 36]
    with pytest.raises(WtumiError, match="case 7"):
        next(results)


def test_workers_receive_replaced_task_fields(ball):
    tasks = [dataclasses.replace(ball, duration=duration) for duration in (2.0, 3.0)]
    assert list(map_cases(lambda task: task.duration, tasks, 2)) == [2.0, 3.0]


def test_workers_exit_after_parent_is_killed(tmp_path):
    script_path = tmp_path / "script.py"
    script_path.write_text(BLOCKING_SCRIPT)
    with subprocess.Popen([sys.executable, script_path], stdout=subprocess.PIPE) as parent:
        worker_handles = [os.pidfd_open(int(parent.stdout.readline())) for _ in range(2)]
        parent.kill()
    for handle in worker_handles:
        exited_handles, _, _ = select.select([handle], [], [], 60)
        os.close(handle)
        assert exited_handles == [handle]
