import numpy as np
import onnx
import pytest

from wtumi_planner.inference.cpu_stage import CpuStage
from wtumi_planner.onnx.expressions import Expression, build_model


@pytest.fixture
def negation_stage(tmp_path):
    operand = Expression("Input", [], (3,))
    onnx.save(build_model([operand], [Expression("Neg", [operand], (3,))], 20), tmp_path / "stage.onnx")
    return CpuStage(tmp_path / "stage.onnx")


@pytest.mark.parametrize(
    "array",
    [np.ones(3, np.float32), np.ones(6, np.float32)[::2], np.ones(3)],
    ids=["contiguous", "strided", "float64"],
)
def test_stage_reads_input_modified_in_place_and_keeps_earlier_result(negation_stage, array):
    (first_result,) = negation_stage(array)
    array += [1, 2, 3]
    (second_result,) = negation_stage(array)
    assert first_result.tolist() == [-1, -1, -1]
    assert second_result.tolist() == [-2, -3, -4]
