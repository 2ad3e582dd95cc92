"""Rewrites the exported stages so that they compute the same plan with less work.

Each rule is an algebraic identity, and leaves an expression that does not match its pattern unchanged. The rules
use two intermediate operators, which `kernels` converts to those of ONNX Runtime:

- `Linear` multiplies a (rows, n) operand by a constant (n, m) weight, and adds a constant bias.
- `Attention` takes (rows, heads, head width) queries, keys and values, and has the attribute `scale`.
"""

import collections
import functools
from collections.abc import Mapping

import numpy as np
import onnx

from wtumi_core.signals import Array
from wtumi_planner.onnx import kernels
from wtumi_planner.onnx.expressions import (
    Expression,
    apply_rule,
    build_model,
    make_constant,
    make_reshape,
    make_transpose,
    parse_model,
    sort_topologically,
)
from wtumi_planner.onnx.kernels import make_batched_product, make_linear

_SPLIT_HEADS = [0, 2, 1, 3]  # from (1, rows, heads, head width) to (1, heads, rows, head width), and back
_SPLIT_KEY_HEADS = [0, 2, 3, 1]


def optimize_models(
    models: Mapping[str, onnx.ModelProto], precision: str, has_many_steps: bool
) -> dict[str, onnx.ModelProto]:
    """Return faster equivalents of the three stages, between which work has moved to the earliest possible stage.

    The outputs of `encode`, concatenated over the history, are the inputs of `condition`. The outputs of
    `condition` after the first are the last inputs of `denoise`.

    Args:
        models: The stages by name, with their weights, after constant folding.
        precision: fp32 or int8.
        has_many_steps: Whether a plan has so many denoising steps that work in `condition` is cheap by comparison.
    """
    frame_inputs, frame_outputs = parse_model(models["encode"])
    history_inputs, (head_output, *context) = parse_model(models["condition"])
    step_inputs, step_outputs = parse_model(models["denoise"], context)

    outputs = [*frame_outputs, head_output, *step_outputs]
    for rule in (_recognize_linear, _recognize_attention, _drop_batch_axis):
        outputs = apply_rule(outputs, rule)
    outputs = _fold_history_normalization(outputs, history_inputs[0])
    outputs = apply_rule(outputs, _fold_attention_biases)
    if has_many_steps:
        per_step = _find_dependents(outputs, step_inputs)
        outputs = apply_rule(outputs, functools.partial(_absorb_cross_attention_projections, per_step))
    outputs = _fuse_sibling_linears(outputs)
    outputs = _cache_frame_projections(outputs, history_inputs)
    outputs = kernels.select_kernels(outputs, precision)

    *frame_outputs, head_output, step_output = outputs
    context = _find_step_invariants(step_output, step_inputs, history_inputs)
    version = next(opset.version for opset in models["denoise"].opset_import if not opset.domain)
    return {
        "encode": build_model(frame_inputs, frame_outputs, version),
        "condition": build_model(history_inputs, [head_output, *context], version),
        "denoise": build_model([*step_inputs, *context], [step_output], version),
    }


def _recognize_linear(expression: Expression) -> Expression | None:
    """Convert a product with a constant weight, and its constant bias, to `Linear`."""
    attributes = expression.attributes
    if expression.match_chain("Add", "MatMul"):
        product, bias = expression.inputs
        operand, weight = product.inputs
    elif expression.operator == "Gemm" and len(expression.inputs) == 3 and not attributes.get("transA"):
        operand, weight, bias = expression.inputs
    else:
        return None
    if not (weight.operator == bias.operator == "Constant" and len(weight.shape) == 2 and len(bias.shape) == 1):
        return None
    matrix = attributes.get("alpha", 1) * (weight.array.T if attributes.get("transB") else weight.array)
    linear = make_linear(make_reshape(operand, -1, len(matrix)), matrix, attributes.get("beta", 1) * bias.array)
    return make_reshape(linear, *expression.shape)


def _recognize_attention(expression: Expression) -> Expression | None:
    """Convert softmax(queries x scaled keys) x values, with the transposes of the heads, to `Attention`."""
    chain = expression.match_chain("Transpose", "MatMul", "Softmax", "MatMul", "Transpose")
    if not chain:
        return None
    _, weighted_sum, softmax, scores, queries = chain
    scaled_keys, values = scores.inputs[1], weighted_sum.inputs[1]
    if not scaled_keys.match_chain("Mul", "Transpose"):
        return None
    keys, scale = scaled_keys.inputs
    permutations = [transpose.attributes.get("perm") for transpose in (expression, queries, values, keys)]
    is_scalar = scale.operator == "Constant" and not scale.shape
    is_last_axis = softmax.attributes.get("axis", -1) in (-1, 3)
    if permutations != [*[_SPLIT_HEADS] * 3, _SPLIT_KEY_HEADS] or not (is_scalar and is_last_axis):
        return None
    operands = [make_reshape(part.inputs[0], *part.inputs[0].shape[1:]) for part in (queries, keys, values)]
    attention = Expression("Attention", operands, expression.shape[1:], {"scale": float(scale.array)})
    return make_reshape(attention, *expression.shape)


def _drop_batch_axis(expression: Expression) -> Expression | None:
    """Compute on (rows, width) matrices, so that the reshapes around each `Linear` cancel."""
    if expression.operator == "Reshape" and expression.shape and all(expression.shape):
        return make_reshape(expression.inputs[0], *expression.shape)
    is_rowwise = expression.operator in ("Add", "Relu", "LayerNormalization") and (
        expression.attributes.get("axis", -1) == -1
    )
    if not is_rowwise or len(expression.shape) != 3 or expression.shape[0] != 1:
        return None
    operands = [make_reshape(part, *part.shape[1:]) if len(part.shape) == 3 else part for part in expression.inputs]
    matrix = Expression(expression.operator, operands, expression.shape[1:], expression.attributes)
    return make_reshape(matrix, *expression.shape)


def _fold_history_normalization(outputs: list[Expression], history: Expression) -> list[Expression]:
    """Move the gain and the offset of LayerNormalization(`history` + constant) into each `Linear` that reads it."""
    standardized: dict[Expression, Expression] = {}

    def fold_parameters(expression: Expression) -> Expression | None:
        normalization = _match_history_projection(expression, history)
        if not normalization:
            return None
        operand, gain, offset = normalization.inputs
        if normalization not in standardized:
            operands = [operand, make_constant(np.ones_like(gain.array))]
            rows = Expression(normalization.operator, operands, normalization.shape, normalization.attributes)
            standardized[normalization] = make_reshape(rows, *expression.inputs[0].shape)
        weight, bias = (constant.array.astype(float) for constant in expression.inputs[1:])
        return make_linear(standardized[normalization], gain.array[:, None] * weight, bias + offset.array @ weight)

    return apply_rule(outputs, fold_parameters)


def _match_history_projection(expression: Expression, history: Expression) -> Expression | None:
    """Return the normalization if `expression` is Linear(LayerNormalization(`history` + constant)), or else None."""
    chain = expression.match_chain("Linear", "Reshape", "LayerNormalization", "Add", "Input")
    return chain[2] if chain and chain[4] is history and chain[3].inputs[1].operator == "Constant" else None


def _match_attention_block(expression: Expression) -> tuple[Expression, list[Expression]] | None:
    """If `expression` projects the result of an `Attention`, return that and the `Linear` of each of its operands."""
    chain = expression.match_chain("Linear", "Reshape", "Attention")
    if not chain or not all(operand.match_chain("Reshape", "Linear") for operand in chain[2].inputs):
        return None
    return chain[2], [operand.inputs[0] for operand in chain[2].inputs]


def _fold_attention_biases(expression: Expression) -> Expression | None:
    """Remove the key bias, which the softmax cancels, and move the value bias into the output projection."""
    block = _match_attention_block(expression)
    if not block:
        return None
    attention, (_, keys, values) = block
    operands = attention.inputs[:1]
    for linear, heads in zip((keys, values), attention.inputs[1:], strict=True):
        operand, weight, bias = linear.inputs
        operands.append(make_reshape(make_linear(operand, weight.array, np.zeros_like(bias.array)), *heads.shape))
    attended = Expression("Attention", operands, attention.shape, attention.attributes)
    rows, weight, bias = expression.inputs
    folded_bias = bias.array + values.inputs[2].array.astype(float) @ weight.array
    return make_linear(make_reshape(attended, *rows.shape), weight.array, folded_bias)


def _absorb_cross_attention_projections(per_step: set[Expression], expression: Expression) -> Expression | None:
    """Multiply the query weight into the keys and the output weight into the values, once per plan.

    A step then multiplies by two (width, heads x keys) matrices instead of two (width, width) matrices.
    """
    block = _match_attention_block(expression)
    if not block:
        return None
    attention, (queries, key_linear, value_linear) = block
    _, keys, values = attention.inputs
    key_count, head_count, head_width = keys.shape
    row_count, width = expression.shape
    score_count = head_count * key_count
    if queries not in per_step or per_step & {key_linear, value_linear} or score_count >= width:
        return None
    tokens, query_weight, query_bias = queries.inputs
    _, output_weight, output_bias = expression.inputs

    def multiply_heads(operand: Expression, weight: Array) -> Expression:
        product = make_batched_product(operand, make_constant(weight.reshape(head_count, head_width, -1)), True, False)
        return make_reshape(product, score_count, -1)

    scale = attention.attributes["scale"]
    score_weight = make_transpose(multiply_heads(keys, scale * query_weight.array.T), 1, 0)
    score_bias = make_reshape(multiply_heads(keys, scale * query_bias.array), score_count)
    scores = Expression("Gemm", [tokens, score_weight, score_bias], (row_count, score_count))
    head_scores = make_reshape(scores, row_count * head_count, key_count)
    probabilities = make_reshape(Expression("Softmax", [head_scores], head_scores.shape), *scores.shape)
    operands = [probabilities, multiply_heads(values, output_weight.array), output_bias]
    return Expression("Gemm", operands, expression.shape)


def _fuse_sibling_linears(outputs: list[Expression]) -> list[Expression]:
    """Replace all `Linear` expressions of one operand, such as queries, keys and values, by one and a `Split`."""
    by_operand = collections.defaultdict(list)
    for expression in sort_topologically(outputs):
        if expression.operator == "Linear":
            by_operand[expression.inputs[0]].append(expression)
    siblings = {linear: group for group in by_operand.values() if len(group) > 1 for linear in group}
    replacements: dict[Expression, Expression] = {}

    def fuse_group(expression: Expression) -> Expression | None:
        if expression in siblings and expression not in replacements:
            first, *others = group = siblings[expression]
            weight, bias = (np.hstack([linear.inputs[index].array for linear in group]) for index in (1, 2))
            sizes = make_constant(np.array([linear.shape[1] for linear in group], np.int64))
            split = Expression("Split", [make_linear(first.inputs[0], weight, bias), sizes], first.shape, {"axis": 1})
            replacements[first] = split
            for index, linear in enumerate(others, 1):
                replacements[linear] = Expression("Output", [split], linear.shape, {"index": index})
        return replacements.get(expression)

    return apply_rule(outputs, fuse_group)


def _cache_frame_projections(outputs: list[Expression], history_inputs: list[Expression]) -> list[Expression]:
    """Project each frame's tokens once, in `encode`, instead of the whole history for each plan.

    A frame's position embedding changes as the frame ages, but with a weight W whose columns are centered,
    standardize(token + position) W = (token W + position W) / deviation(token + position).

    Args:
        outputs: The frame's tokens, the force head's output and the denoiser's output.
        history_inputs: The history of the tokens. The history of each new output of `encode` is appended.

    Returns:
        `outputs`, with the new outputs of `encode` after the first.
    """
    history = history_inputs[0]
    frame_weights = []

    def read_projections(expression: Expression) -> Expression | None:
        normalization = _match_history_projection(expression, history)
        if not normalization or len(normalization.inputs) != 2 or expression.inputs[2].array.any():
            return None
        weight = expression.inputs[1].array.astype(float)
        weight -= weight.mean(axis=0)
        frame_weights.append(weight)
        history_inputs.append(Expression("Input", [], (*history.shape[:-1], weight.shape[1])))
        positions = make_constant(normalization.inputs[0].inputs[1].array @ weight)
        total = Expression("Add", [history_inputs[-1], positions], history_inputs[-1].shape)
        inverse_deviation = Expression("Output", [normalization], (*history.shape[:-1], 1), {"index": 2})
        return make_reshape(Expression("Mul", [total, inverse_deviation], total.shape), *expression.shape)

    tokens, *plan_outputs = apply_rule(outputs, read_projections)
    return [tokens, *(_project_tokens(tokens, weight) for weight in frame_weights), *plan_outputs]


def _project_tokens(tokens: Expression, centered_weight: Array) -> Expression:
    """Return `tokens` x `centered_weight`, computed from standardized rows.

    The int8 kernel has one scale for all rows, and an observation token can be ten times as large as a pose token.
    """
    rows = make_reshape(tokens, -1, tokens.shape[-1])
    standardized = Expression("LayerNormalization", [rows, make_constant(np.ones(rows.shape[1]))], rows.shape)
    inverse_deviation = Expression("Output", [standardized], (rows.shape[0], 1), {"index": 2})
    linear = make_linear(standardized, centered_weight, np.zeros(centered_weight.shape[1]))
    return make_reshape(Expression("Div", [linear, inverse_deviation], linear.shape), *tokens.shape[:-1], -1)


def _find_dependents(outputs: list[Expression], sources: list[Expression]) -> set[Expression]:
    """Return `sources`, and the expressions of `outputs` that depend on any of them."""
    dependents = set(sources)
    for expression in sort_topologically(outputs):
        if dependents.intersection(expression.inputs):
            dependents.add(expression)
    return dependents


def _find_step_invariants(
    step_output: Expression, step_inputs: list[Expression], history_inputs: list[Expression]
) -> list[Expression]:
    """Return the operands of a denoising step that depend on the history, but are equal in all steps of a plan."""
    per_step = _find_dependents([step_output], step_inputs)
    per_plan = _find_dependents([step_output], history_inputs) - per_step
    consumers = [expression for expression in sort_topologically([step_output]) if expression in per_step]
    return list(dict.fromkeys(operand for consumer in consumers for operand in consumer.inputs if operand in per_plan))
