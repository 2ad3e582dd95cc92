"""Tasks reach worker processes by value, with any replaced fields."""

import dataclasses
import json
import subprocess
import sys

import cloudpickle
import pytest

from wtumi_trials.task import BUILT_IN_TASKS, load_task

CUSTOM_TASK_SOURCE = """
import dataclasses

from wtumi_sim.conditions import Variation
from wtumi_sim.rigid import Rigid
from wtumi_trials.carry import Carry
from wtumi_trials.task import Task

RADIUS = 0.125


def build(body):
    body.add_geom(size=[RADIUS, 0, 0])


@dataclasses.dataclass(frozen=True)
class SpacedCarry(Carry):
    gap: float = 0.01

    def chest_gap(self, time):
        return self.gap


TASK = Task(
    thing=Rigid(width=2 * RADIUS, build=build, plain=Variation(0, (1, 1)), hard=Variation(0, (1, 1))),
    rule=lambda truth: f"custom rule with radius {RADIUS}",
    teleoperator=SpacedCarry(gap=0.03),
    human=SpacedCarry(),
)
"""

MAIN_SCRIPT_SOURCE = f"""{CUSTOM_TASK_SOURCE}
import sys

import cloudpickle

cloudpickle.dump(dataclasses.replace(TASK, duration=2), sys.stdout.buffer)
"""

# The worker unpickles each task, calls its functions and prints the results.
WORKER_SOURCE = """
import json
import pickle
import sys

import mujoco

from wtumi_sim.objects import compile_with_object
from wtumi_sim.truth import Truth

summaries = {}
for key, payload in pickle.load(sys.stdin.buffer).items():
    task = pickle.loads(payload)
    model = compile_with_object(mujoco.MjSpec(), task.thing)
    summaries[key] = {
        "name": task.name,
        "duration": task.duration,
        "geom_sizes": model.geom_size.tolist(),
        "reason": task.rule(Truth(0, False, 0, [], [], 0, [], rotation_deg=0, sag_mm=500, touches={})),
        "chest_gap": task.teleoperator.chest_gap(0),
    }
print(json.dumps(summaries))
"""


def pickle_shortened_task(name):
    return cloudpickle.dumps(dataclasses.replace(load_task(name), duration=2))


@pytest.fixture(scope="module")
def worker_summaries(tmp_path_factory):
    payloads = {name: pickle_shortened_task(name) for name in BUILT_IN_TASKS}
    task_path = tmp_path_factory.mktemp("tasks") / "custom.py"
    task_path.write_text(CUSTOM_TASK_SOURCE)
    payloads["file"] = pickle_shortened_task(str(task_path))
    task_path.unlink()  # The worker must not need the file.
    payloads["script"] = subprocess.check_output([sys.executable, "-c", MAIN_SCRIPT_SOURCE])
    output = subprocess.check_output([sys.executable, "-c", WORKER_SOURCE], input=cloudpickle.dumps(payloads))
    return json.loads(output)


@pytest.mark.parametrize("task_name", BUILT_IN_TASKS)
def test_built_in_task_reaches_worker_with_replaced_duration(worker_summaries, task_name):
    summary = worker_summaries[task_name]
    assert summary["name"] == task_name
    assert summary["duration"] == 2
    assert summary["reason"] == "sank 500 mm"


@pytest.mark.parametrize("origin", ["file", "script"])
def test_custom_task_reaches_worker_with_its_functions_and_classes(worker_summaries, origin):
    summary = worker_summaries[origin]
    assert summary["duration"] == 2
    assert summary["geom_sizes"] == [[0.125, 0, 0]]
    assert summary["reason"] == "custom rule with radius 0.125"
    assert summary["chest_gap"] == 0.03


def test_object_spec_is_same_cache_key_after_pickling_but_not_after_replace():
    bucket = load_task("bucket").thing
    cache = {bucket: "compiled scene"}
    assert cloudpickle.loads(cloudpickle.dumps(bucket)) in cache
    assert dataclasses.replace(bucket, lean=0) not in cache
