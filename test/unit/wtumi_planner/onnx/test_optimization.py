"""A rule that stops matching leaves the plans correct, so these tests check the structure of the optimized models."""

import collections

import numpy as np
import onnx
import pytest

from wtumi_planner.config import STAGE_NAMES
from wtumi_planner.inference.cpu_stage import CpuStage
from wtumi_planner.onnx.cache import prepare_onnx_models


@pytest.mark.parametrize("precision", ["fp32", "int8"])
def test_every_attention_and_linear_layer_is_converted(policy, precision):
    directory = prepare_onnx_models(policy, precision)
    for stage in STAGE_NAMES:
        counts = collections.Counter(node.op_type for node in onnx.load(directory / f"{stage}.onnx").graph.node)
        assert counts["MatMul"] == 0
        assert counts["FusedMatMul"] == 2 * counts["Softmax"] > 0
        assert (counts["DynamicQuantizeMatMul"] > 0) == (precision == "int8")


def test_encode_projects_keys_and_values_of_all_layers_in_both_precisions(policy):
    rng = np.random.default_rng(0)
    frame = rng.random((1, 3, 20, 12), np.float32), rng.standard_normal((1, 18), np.float32)
    (_, expected), (_, actual) = (
        CpuStage(prepare_onnx_models(policy, precision) / "encode.onnx")(*frame) for precision in ("fp32", "int8")
    )
    config = policy.model
    assert expected.shape == (1, 2, 2 * config.width * (config.depth + config.force_depth))
    # The pose token is much smaller than the observation token, and must not lose its precision to a shared scale.
    assert (np.linalg.norm(actual - expected, axis=2) < 0.03 * np.linalg.norm(expected, axis=2)).all()
