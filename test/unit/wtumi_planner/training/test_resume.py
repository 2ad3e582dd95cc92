import dataclasses
import json

import pytest
import safetensors.numpy
import torch

from support.demonstrations import make_ramp_dataset
from wtumi_core.errors import WtumiError
from wtumi_planner.checkpoint import TRAINING_STATE_FILE
from wtumi_planner.config import PRESETS, get_preset
from wtumi_planner.training.distributed import DistributedContext
from wtumi_planner.training.resume import read_saved_run, resolve_configs
from wtumi_planner.training.trainer import Trainer, run_training

CPU_CONTEXT = DistributedContext(torch.device("cpu"))
MODEL_CONFIG = dataclasses.replace(PRESETS["small"].model, backbone="dit", flow_steps=7, precision="int8")
TRAIN_CONFIG = dataclasses.replace(PRESETS["quick"].training, steps=1, clips=1, touch=False, muon=True)


@pytest.fixture
def run_directory(tmp_path):
    Trainer(make_ramp_dataset(), MODEL_CONFIG, TRAIN_CONFIG, CPU_CONTEXT, "bf16").save_state(tmp_path)
    return tmp_path


def resume_training(directory, **options):
    configs = resolve_configs(directory, resume=True, walks=False, **options)
    return run_training(make_ramp_dataset(), *configs, directory, CPU_CONTEXT, resume=True, show_progress=False)


def test_new_run_applies_specified_options_to_default_preset(tmp_path):
    model_config, train_config = resolve_configs(
        tmp_path, resume=False, walks=True, overrides={"seed": 3, "touch": None}
    )
    preset = get_preset("small", "fmt", walks=True)
    assert model_config == preset.model
    assert train_config == dataclasses.replace(preset.training, seed=3)


def test_resumed_run_uses_saved_settings(run_directory):
    policy = resume_training(run_directory, overrides={"touch": None})
    assert policy.model == MODEL_CONFIG
    assert policy.training.items() >= TRAIN_CONFIG.as_dict().items()
    assert policy.training["precision"] == "bf16"


@pytest.mark.parametrize(
    ("options", "name"),
    [({"preset": "paper"}, "width"), ({"backbone": "fmt"}, "backbone"), ({"overrides": {"touch": True}}, "touch")],
)
def test_resumed_run_rejects_contradicting_option(run_directory, options, name):
    with pytest.raises(WtumiError, match=f"resume with the bags and options .*: {name} is"):
        resume_training(run_directory, **options)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"text", "is damaged"),
        (safetensors.numpy.save({}), "is damaged"),
        (safetensors.numpy.save({}, {"run": json.dumps({"format": 3})}), "is damaged"),
        (safetensors.numpy.save({}, {"run": json.dumps({"format": 99})}), "has format 99"),
    ],
    ids=["not safetensors", "no metadata", "incomplete metadata", "future format"],
)
def test_read_saved_run_rejects_unreadable_state(tmp_path, content, message):
    (tmp_path / TRAINING_STATE_FILE).write_bytes(content)
    with pytest.raises(WtumiError, match=message):
        read_saved_run(tmp_path)
