import dataclasses
from pathlib import Path

import mujoco
import numpy as np
import pytest

from support.simulation import make_truth
from wtumi_core import names
from wtumi_sim.conditions import Variation
from wtumi_sim.objects import OBJECT_NAME, compile_with_object
from wtumi_trials.rollout.sequencer import judge_trial
from wtumi_trials.task import BUILT_IN_TASKS, Rule, load_task, resolve_task

RELEASED_TASK_DIRECTORY = Path(__file__).parents[2] / "data/released/2a1b61b/tasks"


def get_fields(instance, excluded_names):
    return {
        field.name: getattr(instance, field.name)
        for field in dataclasses.fields(instance)
        if field.init and field.name not in excluded_names
    }


def serialize_compiled_object(object_spec):
    model = compile_with_object(mujoco.MjSpec(), object_spec)
    buffer = np.zeros(mujoco.mj_sizeModel(model), np.uint8)
    mujoco.mj_saveModel(model, buffer=buffer)
    return buffer.tobytes()


@pytest.mark.parametrize(
    ("rotation_deg", "sag_mm", "pad_count", "expected_success"),
    [(80, 59, 2, True), (79, 0, 3, False), (200, 60, 3, False), (200, 0, 1, False)],
)
def test_ball_rule_thresholds(ball, rotation_deg, sag_mm, pad_count, expected_success):
    touches = {pad: [0, 0, 5.0 if index < pad_count else 0.0] for index, pad in enumerate(names.PADS)}
    truth = make_truth(rotation_deg=rotation_deg, sag_mm=sag_mm, touches=touches)
    assert judge_trial(ball, truth).success == expected_success


@pytest.mark.parametrize(
    ("changes", "expected_reason"),
    [
        ({}, ""),
        ({"worst_lead_m": 0.41}, "fell 0.41 m out of step with the partner"),
        ({"followed_m": 1.99}, "followed for only 1.99 m"),
        ({"sag_mm": 100}, "sank 100 mm"),
    ],
)
def test_table_rule_thresholds(changes, expected_reason):
    touches = {"chest": [0, 0, 5], "left_palm": [0, 0, 5]}
    truth = make_truth(sag_mm=99, touches=touches, worst_lead_m=0.4, followed_m=2.0)
    assert load_task("table").rule(dataclasses.replace(truth, **changes)) == expected_reason


@pytest.mark.parametrize(
    ("requested_name", "recorded_name", "expected_name"),
    [(None, "tray", "ball"), (None, "Beam", "beam"), ("ball", "beam", "ball")],
)
def test_resolve_task_prefers_requested_name_and_defaults_to_ball(requested_name, recorded_name, expected_name):
    assert resolve_task(requested_name, recorded_name).name == expected_name


@pytest.mark.parametrize("task_name", BUILT_IN_TASKS)
def test_released_task_file_equals_built_in_task(task_name):
    released = load_task(str(RELEASED_TASK_DIRECTORY / f"{task_name}.py"))
    built_in = load_task(task_name)
    assert released.name == f"{task_name}.py"
    assert get_fields(released, {"thing", "path"}) == get_fields(built_in, {"thing", "path"})
    assert get_fields(released.thing, {"build", "surface"}) == get_fields(built_in.thing, {"build", "surface"})
    assert serialize_compiled_object(released.thing) == serialize_compiled_object(built_in.thing)


def test_released_manual_example_defines_barrel_task():
    task = load_task(str(RELEASED_TASK_DIRECTORY / "barrel.py"))
    bucket = load_task("bucket")
    assert task.rule == Rule(min_rotation_deg=30)
    assert task.duration == 5
    assert task.grasp_force == 5
    assert task.teleoperator == dataclasses.replace(bucket.teleoperator, lean=0, below_equator=0)
    assert task.human == dataclasses.replace(bucket.human, lean=0, below_equator=0)
    assert task.thing.plain == Variation(size=0.03, mass=(0.2, 0.3))
    assert task.thing.hard == Variation(size=0.1, mass=(0.2, 0.5))

    model = compile_with_object(mujoco.MjSpec(), task.thing)
    radii = model.geom_size[model.geom_bodyid == model.body(OBJECT_NAME).id, 0]
    assert radii.tolist() == [0.16] * 12  # One cylinder and 11 beads.
