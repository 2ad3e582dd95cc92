"""Planning on a GPU. With --noconftest, this file needs no ROS, MuJoCo or Pinocchio."""

import dataclasses
import functools
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
import yaml
from torch.utils._python_dispatch import TorchDispatchMode

from wtumi_core.errors import WtumiError
from wtumi_core.utils.files import compute_sha256
from wtumi_planner.checkpoint import BUNDLED_POLICIES_DIRECTORY, PolicyCheckpoint
from wtumi_planner.config import get_preset
from wtumi_planner.inference import cuda_graph, runtime
from wtumi_planner.models import loading
from wtumi_planner.models.planner_model import PlannerModel
from wtumi_planner.settings import PlannerSettings

REPOSITORY_ROOT = Path(__file__).parents[4]
BACKENDS = ["mock_cuda", pytest.param("real_cuda", marks=pytest.mark.gpu)]


class MockCudaGraph(TorchDispatchMode):
    """Replays the captured operations on the captured tensors, and runs none of the captured Python code."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        call = functools.partial(operation, *arguments, **options or {})
        result = call()
        if not operation.is_view:
            self.calls.append((call, result[0] if isinstance(result, tuple) else result))
        return result

    @torch.no_grad()
    def replay(self):
        for call, output in self.calls:
            result = call()
            output.copy_(result[0] if isinstance(result, tuple) else result)


@pytest.fixture
def mock_cuda(monkeypatch):
    """Emulate CUDA graphs on the CPU. As with cuBLAS, capture fails on a stream that has run nothing before."""

    class MockStream(TorchDispatchMode):
        operation_count = 0

        def __torch_dispatch__(self, operation, types, arguments=(), options=None):
            self.operation_count += 1
            return operation(*arguments, **options or {})

    def capture_graph(graph, stream=None):
        if stream is None or stream.operation_count == 0:
            raise RuntimeError("the capture stream had no warm-up")
        return graph

    monkeypatch.setattr(torch.cuda, "CUDAGraph", MockCudaGraph)
    monkeypatch.setattr(torch.cuda, "Stream", MockStream)
    monkeypatch.setattr(torch.cuda, "stream", lambda stream: stream)
    monkeypatch.setattr(torch.cuda, "synchronize", lambda: None)
    monkeypatch.setattr(torch.cuda, "graph", capture_graph)
    monkeypatch.setattr(torch.Tensor, "cuda", lambda tensor, *_: tensor)
    monkeypatch.setattr(torch.Tensor, "cpu", torch.Tensor.clone)


@pytest.fixture
def real_cuda():
    """Patch nothing."""


def load_bundled_policy(task="ball"):
    return PolicyCheckpoint.load(BUNDLED_POLICIES_DIRECTORY / task)


def load_settings(**overrides):
    defaults = yaml.safe_load((REPOSITORY_ROOT / "config/parameters.yaml").read_text())["/**/planner"][
        "ros__parameters"
    ]
    return PlannerSettings(**defaults | overrides)


def compute_plans(network):
    """Return 25 consecutive plans, each of which takes its prefix from the previous one."""
    rng = np.random.default_rng(1)
    actions = np.zeros((20, 18), np.float32)
    plans = []
    for _ in range(25):
        network.add_frame(0.3 * rng.random((1, 3, 20, 12), np.float32), actions[:1])
        actions, head = network.predict_chunk(rng.standard_normal((20, 18), np.float32), actions[1:3])
        plans.append(np.hstack([actions, head]))
    return np.array(plans)


def assert_gpu_matches_cpu(policy):
    gpu_network = runtime.open_network(policy, load_settings(device="CUDA"))
    cpu_network = runtime.open_network(policy, load_settings(device="cpu", precision="fp32"))
    assert gpu_network.on_gpu
    max_difference = np.abs(compute_plans(gpu_network) - compute_plans(cpu_network)).max()
    print(f"max_difference: {max_difference:.1e}")
    assert max_difference < 1e-3


@pytest.mark.parametrize("overrides", [{}, {"device": "auto"}], ids=str)
def test_gpu_is_used_only_when_requested_by_name(monkeypatch, overrides):
    monkeypatch.setattr(cuda_graph, "capture_stages", lambda _: pytest.fail("the GPU was opened"))
    assert not runtime.open_network(load_bundled_policy(), load_settings(**overrides)).on_gpu


@pytest.mark.parametrize("backend", BACKENDS)
def test_consecutive_gpu_plans_match_cpu(request, backend):
    request.getfixturevalue(backend)
    assert_gpu_matches_cpu(load_bundled_policy())


@pytest.mark.gpu
@pytest.mark.parametrize("task", ["pillow", "bucket", "beam", "table"])
def test_other_bundled_policies_match_cpu(task):
    assert_gpu_matches_cpu(load_bundled_policy(task))


@pytest.mark.gpu
@pytest.mark.parametrize("backbone", ["fmt", "dit"])
def test_paper_preset_matches_cpu(tmp_path, backbone):
    torch.manual_seed(0)
    policy = dataclasses.replace(load_bundled_policy(), directory=tmp_path, model=get_preset("paper", backbone).model)
    safetensors.torch.save_file(PlannerModel(policy.model).state_dict(), policy.weights_path)
    assert_gpu_matches_cpu(dataclasses.replace(policy, weights_sha256=compute_sha256(policy.weights_path)))


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("weight_name", "error"), [("denoiser.out.bias", 0.01), ("force_head.out.bias", 0.01), ("vit.out.bias", np.nan)]
)
def test_gpu_with_wrong_outputs_is_rejected(request, monkeypatch, backend, weight_name, error):
    request.getfixturevalue(backend)
    policy = load_bundled_policy()
    model = loading.load_model(policy)
    model.state_dict()[weight_name].add_(error)
    monkeypatch.setattr(loading, "load_model", lambda _: model)
    with pytest.raises(WtumiError, match=r"first plan differs from the CPU's by .* set the planner's device to cpu"):
        runtime.open_network(policy, load_settings(device="cuda"))


def test_graph_that_ignores_its_inputs_is_rejected(mock_cuda, monkeypatch):
    monkeypatch.setattr(MockCudaGraph, "replay", lambda _: None)
    with pytest.raises(WtumiError, match="first plan differs"):
        runtime.open_network(load_bundled_policy(), load_settings(device="cuda"))


@pytest.mark.parametrize("method_name", ["__enter__", "replay"])
def test_cuda_error_is_reported_without_fallback(mock_cuda, monkeypatch, method_name):
    def raise_error(_):
        raise RuntimeError("out of memory\nsecond line")

    monkeypatch.setattr(MockCudaGraph, method_name, raise_error)
    with pytest.raises(WtumiError, match="cannot plan on a GPU: out of memory; set"):
        runtime.open_network(load_bundled_policy(), load_settings(device="cuda"))


def test_int8_is_rejected_on_gpu():
    with pytest.raises(WtumiError, match="only on the CPU"):
        load_settings(device="cuda", precision="int8")
