"""An ONNX graph as a directed acyclic graph of expressions, in which a pattern is easy to match and to replace."""

import dataclasses
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from wtumi_core.signals import Array

_CONTRIB_DOMAIN = "com.microsoft"
_CONTRIB_OPERATORS = ("DynamicQuantizeMatMul", "FusedMatMul")


@dataclasses.dataclass(eq=False, repr=False)
class Expression:
    """One operator with its result. Expressions compare by identity.

    Attributes:
        operator: An ONNX operator, or one of three that have no ONNX node: `Input`, `Constant`, and `Output`, which
            selects the result `index` of an operator with several results.
        inputs: The operands.
        shape: The static shape of the result.
        attributes: The operator's attributes.
    """

    operator: str
    inputs: list["Expression"]
    shape: tuple[int, ...]
    attributes: dict[str, Any] = dataclasses.field(default_factory=dict)

    @property
    def array(self) -> Array:
        """The value of a `Constant`."""
        return np.asarray(self.attributes["array"])

    def match_chain(self, *operators: str) -> list["Expression"]:
        """Return this expression, its first input, and so on, if they have the `operators`, or else an empty list."""
        if self.operator != operators[0]:
            return []
        if len(operators) == 1:
            return [self]
        rest = self.inputs[0].match_chain(*operators[1:])
        return [self, *rest] if rest else []


def make_constant(array: Array) -> Expression:
    """Return a `Constant` with the value `array`. A float64 array is rounded to float32."""
    return Expression("Constant", [], array.shape, {"array": array.astype("f4") if array.dtype == "f8" else array})


def make_reshape(operand: Expression, *shape: int) -> Expression:
    """Return `operand` with `shape`, in which one size may be -1. Consecutive reshapes are merged."""
    shape = np.broadcast_to(0, operand.shape).reshape(shape).shape
    while operand.operator == "Reshape" and operand.shape != shape:
        operand = operand.inputs[0]
    if operand.shape == shape:
        return operand
    return Expression("Reshape", [operand, make_constant(np.array(shape, np.int64))], shape)


def make_transpose(operand: Expression, *axes: int) -> Expression:
    """Return `operand` with its axes in the order `axes`."""
    return Expression("Transpose", [operand], tuple(operand.shape[axis] for axis in axes), {"perm": list(axes)})


def sort_topologically(outputs: Sequence[Expression], leaves: Collection[Expression] = ()) -> list[Expression]:
    """Return everything that `outputs` depend on, operands first, without entering or returning `leaves`."""
    visited = set(leaves)
    ordered = []
    stack = [(output, False) for output in reversed(outputs)]  # A deep network would exceed the recursion limit.
    while stack:
        expression, is_expanded = stack.pop()
        if is_expanded:
            ordered.append(expression)
        elif expression not in visited:
            visited.add(expression)
            stack += [(expression, True), *((operand, False) for operand in reversed(expression.inputs))]
    return ordered


def apply_rule(outputs: Sequence[Expression], rule: Callable[[Expression], Expression | None]) -> list[Expression]:
    """Replace each expression by the result of `rule`, unless that is None, and return the new `outputs`.

    The graph is modified in place, operands first.
    """
    replacements: dict[Expression, Expression] = {}
    for expression in sort_topologically(outputs):
        expression.inputs = [replacements[operand] for operand in expression.inputs]
        replacements[expression] = rule(expression) or expression
    return [replacements[output] for output in outputs]


def parse_model(
    model: onnx.ModelProto, last_inputs: Sequence[Expression] = ()
) -> tuple[list[Expression], list[Expression]]:
    """Convert a `model` whose values have recorded static shapes.

    Args:
        model: The model.
        last_inputs: Expressions that are substituted for the model's last inputs.

    Returns:
        The remaining inputs, and the outputs.
    """
    graph = model.graph
    shapes = {
        value.name: tuple(dimension.dim_value for dimension in value.type.tensor_type.shape.dim)
        for value in (*graph.input, *graph.output, *graph.value_info)
    }
    input_names = [value.name for value in graph.input]
    inputs = [Expression("Input", [], shapes[name]) for name in input_names[: len(input_names) - len(last_inputs)]]
    expressions = dict(zip(input_names, [*inputs, *last_inputs], strict=True))
    expressions |= {tensor.name: make_constant(numpy_helper.to_array(tensor)) for tensor in graph.initializer}
    for node in graph.node:
        attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
        operands = [expressions[name] for name in node.input if name]
        expression = Expression(node.op_type, operands, shapes.get(node.output[0], ()), attributes)
        expressions[node.output[0]] = expression
        for index, name in enumerate(node.output[1:], 1):
            expressions[name] = Expression("Output", [expression], shapes.get(name, ()), {"index": index})
    return inputs, [expressions[value.name] for value in graph.output]


def build_model(inputs: Sequence[Expression], outputs: Sequence[Expression], opset_version: int) -> onnx.ModelProto:
    """Return the model that computes the float32 `outputs` from `inputs`, which may be any expressions."""
    expressions = sort_topologically(outputs, inputs)
    names = {expression: f"value_{index}" for index, expression in enumerate([*inputs, *expressions])}
    nodes: dict[Expression, onnx.NodeProto] = {}
    initializers = []
    for expression in expressions:
        operator, name = expression.operator, names[expression]
        if operator == "Constant":
            initializers.append(numpy_helper.from_array(expression.array, name))
        elif operator == "Output":
            result_names, index = nodes[expression.inputs[0]].output, expression.attributes["index"]
            result_names.extend([""] * (index + 1 - len(result_names)))
            result_names[index] = name
        else:
            operand_names = [names[operand] for operand in expression.inputs]
            domain = _CONTRIB_DOMAIN if operator in _CONTRIB_OPERATORS else None
            nodes[expression] = helper.make_node(operator, operand_names, [name], name, None, domain)
            nodes[expression].attribute.extend(helper.make_attribute(*item) for item in expression.attributes.items())
    input_infos, output_infos = (
        [helper.make_tensor_value_info(names[value], onnx.TensorProto.FLOAT, value.shape) for value in values]
        for values in (inputs, outputs)
    )
    graph = helper.make_graph(list(nodes.values()), "stage", input_infos, output_infos, initializers)
    opsets = [helper.make_opsetid("", opset_version), helper.make_opsetid(_CONTRIB_DOMAIN, 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=helper.find_min_ir_version_for(opsets[:1]))
