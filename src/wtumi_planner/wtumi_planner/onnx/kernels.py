"""Converts the operators `Linear` and `Attention` of `optimization` to the fastest kernels of ONNX Runtime."""

import functools
import platform

import numpy as np

from wtumi_core.signals import Array
from wtumi_planner.config import POSE_SIZE
from wtumi_planner.onnx.expressions import Expression, apply_rule, make_constant, make_reshape, make_transpose

_MAX_INT8_WEIGHT = 64  # Sums of two full 8-bit products overflow on x86 without VNNI.
_MIN_CONVOLUTION_WEIGHT_COUNT = 32_768  # Below this, the layout conversions cost more than they save.
_MIN_CONVOLUTION_ROW_COUNT = 8


def make_linear(operand: Expression, weight: Array, bias: Array) -> Expression:
    """Return the `Linear` expression of a (rows, n) `operand`, an (n, m) `weight` and an (m,) `bias`."""
    return Expression("Linear", [operand, make_constant(weight), make_constant(bias)], (operand.shape[0], len(bias)))


def make_batched_product(
    left: Expression, right: Expression, is_left_interleaved: bool, is_right_interleaved: bool
) -> Expression:
    """Return one matrix product for each head, as (heads, rows, columns).

    An operand is (heads, rows, columns), or (rows, heads, columns) if it is interleaved. The kernel reads an
    interleaved operand with a stride, so it needs no transposed copy.
    """
    head_count, row_count = left.shape[1::-1] if is_left_interleaved else left.shape[:2]
    attributes = {"transBatchA": int(is_left_interleaved), "transBatchB": int(is_right_interleaved)}
    return Expression("FusedMatMul", [left, right], (head_count, row_count, right.shape[2]), attributes)


def select_kernels(outputs: list[Expression], precision: str) -> list[Expression]:
    """Return `outputs` without `Linear` and `Attention`, with the large products in `precision`: fp32 or int8."""
    outputs = apply_rule(outputs, functools.partial(_convert_operator, precision))
    return apply_rule(outputs, _fuse_convolution_activation)


def _convert_operator(precision: str, expression: Expression) -> Expression | None:
    if expression.operator == "Attention":
        return _convert_attention(expression)
    if expression.operator != "Linear":
        return None
    operand, weight, bias = expression.inputs
    # The input and output layers are cheap, and their rounding errors would reach the hands directly.
    if min(weight.shape) > POSE_SIZE:
        if precision == "int8":
            return _convert_to_int8(expression)
        is_large = weight.array.size >= _MIN_CONVOLUTION_WEIGHT_COUNT and operand.shape[0] >= _MIN_CONVOLUTION_ROW_COUNT
        if is_large and platform.machine() == "x86_64":
            return _convert_to_convolution(expression)
    return Expression("Gemm", expression.inputs if bias.array.any() else [operand, weight], expression.shape)


def _convert_attention(attention: Expression) -> Expression:
    queries, keys, values = attention.inputs
    shape = (queries.shape[1], queries.shape[0], keys.shape[0])
    attributes = {"alpha": attention.attributes["scale"], "transBatchA": 1, "transBatchB": 1, "transB": 1}
    probabilities = Expression("Softmax", [Expression("FusedMatMul", [queries, keys], shape, attributes)], shape)
    return make_transpose(make_batched_product(probabilities, values, False, True), 1, 0, 2)


def _convert_to_int8(linear: Expression) -> Expression:
    """Quantize each column of the weight symmetrically. The kernel scales the activations, so needs no calibration."""
    operand, weight, bias = linear.inputs
    peaks = np.abs(weight.array).max(axis=0)
    scales = np.where(peaks > 0, peaks / _MAX_INT8_WEIGHT, np.float32(1))
    constants = [np.rint(weight.array / scales).astype(np.int8), scales, np.zeros((), np.int8)]
    return Expression("DynamicQuantizeMatMul", [operand, *map(make_constant, constants), bias], linear.shape)


def _convert_to_convolution(linear: Expression) -> Expression:
    """Use a 1x1 convolution, whose blocked x86 kernel is a fifth faster than `Gemm` for a few rows."""
    operand, weight, bias = linear.inputs
    row_count, column_count = linear.shape
    image = make_transpose(make_reshape(operand, 1, 1, row_count, -1), 0, 3, 1, 2)
    filters = make_constant(weight.array.T[..., None, None])
    convolution = Expression("Conv", [image, filters, bias], (1, column_count, 1, row_count))
    return make_reshape(make_transpose(convolution, 0, 2, 3, 1), *linear.shape)


def _fuse_convolution_activation(expression: Expression) -> Expression | None:
    """Keep the activation between two convolutions in their layout, where ONNX Runtime fuses it into the first."""
    chain = expression.match_chain("Conv", "Transpose", "Reshape", "Relu", "Reshape", "Transpose", "Conv")
    if not chain or chain[1].shape != chain[-1].shape:
        return None
    activation = Expression("Relu", [chain[-1]], chain[-1].shape)
    return Expression("Conv", [activation, *expression.inputs[1:]], expression.shape)
