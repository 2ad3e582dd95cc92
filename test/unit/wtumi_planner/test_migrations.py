"""Loads files that released commits wrote.

Each commit trained its smallest model on `make_ramp_dataset` for 5 steps. `unfinished_training` is the state after
step 3, and `policy` is the result. The `muon_` pair has a width of 20, since Muon skips narrower matrices.
"""

import json
import shutil
from pathlib import Path

import pytest
import safetensors.torch
import torch
from torch.nn.utils import parameters_to_vector

from support.demonstrations import make_ramp_dataset
from wtumi_planner.checkpoint import PolicyCheckpoint, load_policy_metadata
from wtumi_planner.config import PRESETS
from wtumi_planner.migrations import POLICY_FORMAT, migrate_training_run
from wtumi_planner.models.loading import load_model
from wtumi_planner.training.distributed import DistributedContext
from wtumi_planner.training.resume import read_saved_run, resolve_configs
from wtumi_planner.training.trainer import Trainer

RELEASED_DIRECTORY = Path(__file__).parents[2] / "data" / "released"


def resume_trainer(directory):
    walks = read_saved_run(directory).walks
    configs = resolve_configs(directory, resume=True, walks=walks)
    trainer = Trainer(make_ramp_dataset(walks), *configs, DistributedContext(torch.device("cpu")))
    trainer.load_state(directory)
    return trainer


@pytest.mark.parametrize(
    ("commit", "version", "backbone", "walks", "precision"),
    [
        ("b05656e", 1, "fmt", False, "fp32"),
        ("01ef900", 2, "dit", False, "fp32"),
        ("a4b417d", 3, "fmt", True, "fp32"),
        ("2a1b61b", 4, "fmt", False, "int8"),
    ],
)
def test_released_policy_loads_and_saves_at_current_format(tmp_path, commit, version, backbone, walks, precision):
    directory = shutil.copytree(RELEASED_DIRECTORY / commit / "policy", tmp_path / "policy")
    assert json.loads((directory / "policy.json").read_text())["format"] == version
    policy = PolicyCheckpoint.load(directory)
    assert (policy.model.backbone, policy.model.flow_steps, policy.model.precision) == (backbone, 3, precision)
    assert policy.task == make_ramp_dataset(walks).task
    assert load_model(policy).walks == walks
    policy.save()
    assert json.loads((directory / "policy.json").read_text())["format"] == POLICY_FORMAT
    assert PolicyCheckpoint.load(directory) == policy


@pytest.mark.parametrize(
    ("commit", "version", "walks"), [("01ef900", 1, False), ("a4b417d", 2, True), ("2a1b61b", 2, False)]
)
def test_released_export_loads(commit, version, walks):
    directory = RELEASED_DIRECTORY / commit / "export"
    assert json.loads((directory / "meta/wtumi.json").read_text())["format"] == version
    metadata = load_policy_metadata(directory, "ws://127.0.0.1:8000")
    assert metadata.task == make_ramp_dataset(walks).task
    assert metadata.setup == {"origin": "sim"}


@pytest.mark.parametrize("commit", ["b05656e", "a4b417d"])
def test_training_state_of_format_1_resumes(commit):
    directory = RELEASED_DIRECTORY / commit / "unfinished_training"
    trainer = resume_trainer(directory)
    assert trainer.step == 3
    tensors = safetensors.torch.load_file(directory / "training_state.safetensors")
    for name, weight in trainer.model.state_dict().items():
        assert torch.equal(weight, tensors[f"model/{name}"])
    assert read_saved_run(directory).train_config.steps == 5
    assert trainer.train_step()["loss/flow"] > 0


# torch's Muon orthogonalizes in bfloat16, whereas that of the released commit used float32.
@pytest.mark.parametrize(("prefix", "tolerance"), [("", 0.01), ("muon_", 0.05)])
def test_training_state_of_format_2_resumes_to_released_weights(prefix, tolerance):
    trainer = resume_trainer(RELEASED_DIRECTORY / "2a1b61b" / f"{prefix}unfinished_training")
    initial_weights = parameters_to_vector(trainer.ema_model.parameters())
    for _ in range(2):
        trainer.train_step()
    released_model = load_model(PolicyCheckpoint.load(RELEASED_DIRECTORY / "2a1b61b" / f"{prefix}policy"))
    expected_weights = parameters_to_vector(released_model.parameters())
    error = parameters_to_vector(trainer.ema_model.parameters()) - expected_weights
    assert error.norm() < tolerance * (expected_weights - initial_weights).norm()


@pytest.mark.parametrize(
    ("preset", "backbone", "expected"),
    [("small", "fmt", (2, "fp32")), ("paper", "fmt", (1, "int8")), ("paper", "dit", (10, "fp32"))],
)
def test_training_state_of_format_2_gets_inference_defaults_of_its_preset(preset, backbone, expected):
    run = migrate_training_run({"format": 2, "backbone": backbone, **PRESETS[preset].model.architecture})
    assert (run["flow_steps"], run["precision"]) == expected
