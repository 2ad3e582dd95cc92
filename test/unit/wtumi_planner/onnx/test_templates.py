import dataclasses

import numpy as np
import pytest
import safetensors.torch
import torch

from wtumi_core.errors import WtumiError
from wtumi_experiments.benchmarks.planner import compute_eager_plan
from wtumi_planner.config import PRESETS, STAGE_NAMES
from wtumi_planner.inference.cpu_stage import CpuStage
from wtumi_planner.inference.runtime import InferenceNetwork
from wtumi_planner.models.planner_model import PlannerModel
from wtumi_planner.onnx.cache import prepare_onnx_models
from wtumi_planner.onnx.templates import BUNDLED_TEMPLATES_DIRECTORY, POLICY_TEMPLATE_FILE, get_bundled_template_path
from wtumi_planner.onnx.weight_loading import write_onnx_models

OUT_OF_DATE = "the bundled template is out of date; run: python -m wtumi_planner.onnx.export"
PRESET_MODELS = {preset.model: name for name, preset in reversed(PRESETS.items())}


def create_random_model(config, walks):
    """Return a model whose biases and normalization weights are random too, so that every weight has an effect."""
    torch.manual_seed(0)
    model = PlannerModel(config, walks).requires_grad_(False)
    for parameter in model.parameters():
        if parameter.ndim == 1:
            parameter += 0.1 * torch.randn_like(parameter)
    return model.eval()


@pytest.mark.parametrize("walks", [False, True], ids=["standing", "walking"])
@pytest.mark.parametrize("config", PRESET_MODELS, ids=PRESET_MODELS.get)
def test_bundled_template_computes_what_torch_model_does(policy, tmp_path, config, walks):
    model = create_random_model(config, walks)
    policy = dataclasses.replace(policy, directory=tmp_path)
    safetensors.torch.save_file(model.state_dict(), policy.weights_path)
    try:
        write_onnx_models(policy, get_bundled_template_path(config, walks), tmp_path, "fp32", has_many_steps=walks)
    except (WtumiError, FileNotFoundError):
        pytest.fail(OUT_OF_DATE)
    stages = [CpuStage(tmp_path / f"{stage}.onnx") for stage in STAGE_NAMES]
    network = InferenceNetwork(stages, dataclasses.replace(config, flow_steps=2))
    rng = np.random.default_rng(0)
    images = rng.standard_normal((20, 3, 20, 12), np.float32)
    poses, noise = rng.standard_normal((2, 20, 18), np.float32)
    for image, pose in zip(images, poses, strict=True):
        network.add_frame(image[None], pose[None])
    actual = np.hstack(network.predict_chunk(noise, poses[:3]))
    expected = np.hstack(compute_eager_plan(model, images, poses, noise, poses[:3], 2))
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-4, err_msg=OUT_OF_DATE)
    for path in tmp_path.iterdir():
        path.unlink()  # The files of the paper preset take 150 MB.


@pytest.mark.parametrize("variant", ["standing", "walking"])
@pytest.mark.parametrize("architecture", ["96-4-2-2-1-32-1", "320-4-4-8-2-192-4"])
def test_presets_of_earlier_releases_have_small_bundled_templates(architecture, variant):
    assert (BUNDLED_TEMPLATES_DIRECTORY / f"{architecture}-{variant}.zip").stat().st_size < 100_000


def test_damaged_template_in_policy_directory_is_rejected(policy, tmp_path):
    (tmp_path / POLICY_TEMPLATE_FILE).write_bytes(b"text")
    policy = dataclasses.replace(policy, directory=tmp_path, model=dataclasses.replace(policy.model, depth=3))
    with pytest.raises(WtumiError, match=f"{POLICY_TEMPLATE_FILE} is damaged"):
        prepare_onnx_models(policy)
