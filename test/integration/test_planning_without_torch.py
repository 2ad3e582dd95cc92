"""Runs policies in a process in which the libraries of the `train` extra cannot be imported."""

import dataclasses
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from support.demonstrations import make_ramp_dataset
from wtumi_planner.checkpoint import BUNDLED_POLICIES_DIRECTORY, PolicyCheckpoint
from wtumi_planner.inference.runtime import open_network
from wtumi_planner.models.loading import load_model
from wtumi_planner.onnx import export
from wtumi_planner.onnx.templates import POLICY_TEMPLATE_FILE
from wtumi_planner.training.distributed import DistributedContext
from wtumi_planner.training.resume import resolve_configs
from wtumi_planner.training.trainer import Trainer

# No preset has the architecture of this policy, and its release wrote no template.
RELEASED_POLICY_DIRECTORY = Path(__file__).parents[1] / "data/released/b05656e/policy"
PLANNING_SCRIPT = """
import json, pathlib, sys

sys.modules.update(dict.fromkeys(["torch", "accelerate", "tensorboard", "onnxscript", "onnx_ir", "pyarrow", "sympy"]))

import numpy as np
import wtumi_planner.inference.force_metrics, wtumi_planner.inference.remote, wtumi_planner.node
from wtumi_core.signals import ControlStatus, State
from wtumi_planner.checkpoint import load_policy_metadata
from wtumi_planner.inference.backend import open_backend
from wtumi_planner.inference.observation_buffer import Observation
from wtumi_planner.settings import PlannerSettings

results = {}
for name, (directory, settings) in json.loads(sys.argv[1]).items():
    policy = load_policy_metadata(pathlib.Path(directory))
    try:
        backend = open_backend(policy, PlannerSettings(**settings), lambda: 0.0)
    except ModuleNotFoundError as error:
        results[name] = f"missing {error.name}"
        continue
    hand_poses = np.reshape(policy.task.grasp_poses, (2, 7))
    backend.update_status(ControlStatus(State.ACTIVE, target=hand_poses.tolist()))
    backend.add_observation(Observation(0, hand_poses, [np.zeros((20, 12))] * 3))
    results[name] = "planned" if np.isfinite(backend.compute_plan().poses).all() else "not finite"
print(json.dumps(results))
"""


def save_untrained_policy(directory, model_config=None):
    preset_config, train_config = resolve_configs(directory, resume=False, walks=False, backbone="dit")
    context = DistributedContext(torch.device("cpu"))
    directory.mkdir()
    Trainer(make_ramp_dataset(), model_config or preset_config, train_config, context).save_policy(directory, {})
    return directory


@pytest.fixture(scope="module")
def custom_policy_directory(tmp_path_factory):
    """A new policy that has the architecture of the released one."""
    model_config = PolicyCheckpoint.load(RELEASED_POLICY_DIRECTORY).model
    return save_untrained_policy(tmp_path_factory.mktemp("policies") / "custom", model_config)


def test_only_policy_without_template_needs_torch(custom_policy_directory, parameters, tmp_path):
    settings = parameters.planner.as_dict()
    int8_settings = settings | {"precision": "int8", "flow_steps": 5}
    cases = {directory.name: (directory, settings) for directory in BUNDLED_POLICIES_DIRECTORY.iterdir()}
    cases["int8"] = (BUNDLED_POLICIES_DIRECTORY / "table", int8_settings)
    cases["new preset"] = (save_untrained_policy(tmp_path / "preset"), settings)
    cases["new architecture"] = (custom_policy_directory, int8_settings)
    expected = dict.fromkeys(cases, "planned") | {"no template": "missing torch"}
    cases["no template"] = (RELEASED_POLICY_DIRECTORY, settings)
    output = subprocess.check_output(
        [sys.executable, "-c", PLANNING_SCRIPT, json.dumps(cases, default=str)],
        env=os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")},
    )
    assert json.loads(output) == expected
    assert not (tmp_path / "preset" / POLICY_TEMPLATE_FILE).exists()


def test_missing_template_is_exported_once_per_architecture(custom_policy_directory, parameters, tmp_path, monkeypatch):
    calls = []

    def export_template(*arguments):
        calls.append(arguments)
        return (custom_policy_directory / POLICY_TEMPLATE_FILE).read_bytes()

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(export, "export_template", export_template)
    policy = PolicyCheckpoint.load(RELEASED_POLICY_DIRECTORY)
    other_policy = PolicyCheckpoint.load(RELEASED_POLICY_DIRECTORY.parents[1] / "01ef900/policy")
    for checkpoint in (policy, other_policy):
        network = open_network(checkpoint, dataclasses.replace(parameters.planner, precision="fp32"))
        images = np.ones((1, 3, 20, 12), np.float32)
        pose = np.ones((1, 18), np.float32)
        network.add_frame(images, pose)
        model = load_model(checkpoint).requires_grad_(False)
        tokens = model.encode(torch.from_numpy(images), torch.from_numpy(pose)).expand(1, 20, -1, -1)
        assert network.predict_forces() == pytest.approx(model.condition(tokens)[0][0].numpy(), abs=1e-4)
    assert calls == [(policy.model, False)]
