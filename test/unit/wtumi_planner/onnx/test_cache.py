import dataclasses
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import safetensors.torch
import torch

from wtumi_core.errors import WtumiError
from wtumi_core.utils.files import compute_sha256
from wtumi_planner.checkpoint import PolicyCheckpoint
from wtumi_planner.inference.runtime import open_network
from wtumi_planner.models.loading import load_model
from wtumi_planner.onnx import weight_loading
from wtumi_planner.onnx.cache import prepare_onnx_models


def predict_last_action(policy, settings):
    zeros = np.zeros((20, 18), np.float32)
    network = open_network(policy, settings)
    network.add_frame(np.zeros((1, 3, 20, 12), np.float32), zeros[:1])
    actions, _ = network.predict_chunk(zeros, zeros[:2])
    return actions[-1]


def test_copy_of_policy_reuses_cache_entry(policy, tmp_path, monkeypatch):
    expected_directory = prepare_onnx_models(policy)
    monkeypatch.delattr(weight_loading, "write_onnx_models")
    policy_copy = PolicyCheckpoint.load(shutil.copytree(policy.directory, tmp_path / "copy"))
    assert prepare_onnx_models(policy_copy) == expected_directory


@pytest.mark.parametrize("precision", ["fp32", "int8"])
def test_new_weights_in_same_directory_get_new_cache_entry(policy, parameters, tmp_path, precision):
    settings = dataclasses.replace(parameters.planner, precision=precision)
    policy_copy = PolicyCheckpoint.load(shutil.copytree(policy.directory, tmp_path / "copy"))
    original_action = predict_last_action(policy_copy, settings)
    weights = safetensors.torch.load_file(policy.weights_path)
    weights["denoiser.out.bias"] += 1
    safetensors.torch.save_file(weights, policy_copy.weights_path)
    dataclasses.replace(policy_copy, weights_sha256=compute_sha256(policy_copy.weights_path)).save()
    changed_action = predict_last_action(PolicyCheckpoint.load(policy_copy.directory), settings)
    assert (changed_action - original_action).min() > 0.5


@pytest.mark.parametrize("load", [prepare_onnx_models, load_model])
@pytest.mark.parametrize("changes", [{"denoiser.out.bias": torch.zeros(17)}, {"extra": torch.zeros(1)}, None])
def test_weights_of_another_model_are_rejected(policy, tmp_path, load, changes):
    weights = safetensors.torch.load_file(policy.weights_path)
    path = tmp_path / "weights.safetensors"
    path.write_bytes(safetensors.torch.save(weights | changes) if changes else b"text")
    with pytest.raises(WtumiError, match="does not hold the model"):
        load(dataclasses.replace(policy, directory=tmp_path, weights_sha256=compute_sha256(path)))


def test_only_one_of_concurrent_workers_writes_entry(policy, tmp_path, monkeypatch):
    calls = []

    def write_slowly(*arguments):
        calls.append(arguments)
        time.sleep(0.2)

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(weight_loading, "write_onnx_models", write_slowly)
    with ThreadPoolExecutor(3) as pool:
        (directory,) = set(pool.map(prepare_onnx_models, [policy] * 3))
    assert directory.is_dir()
    assert len(calls) == 1
