"""Loads a policy's weights into the ONNX template of its architecture, without torch."""

import zipfile
import zlib
from pathlib import Path

import onnx
import onnxruntime
import safetensors.numpy
from google.protobuf.message import DecodeError

from wtumi_core.errors import WtumiError
from wtumi_planner.checkpoint import PolicyCheckpoint
from wtumi_planner.onnx.optimization import optimize_models
from wtumi_planner.onnx.templates import unpack_template

_LOG_ERRORS_ONLY = 3


def write_onnx_models(
    policy: PolicyCheckpoint, template_path: Path, output_directory: Path, precision: str, has_many_steps: bool
) -> None:
    """Write one optimized ONNX file for each stage of the network.

    Args:
        policy: Provides the weights.
        template_path: The template of the policy's architecture.
        output_directory: An existing directory, which receives `<stage>.onnx`.
        precision: fp32 or int8.
        has_many_steps: See `optimize_models`.

    Raises:
        WtumiError: If the template is damaged, or if the weights do not have its names and shapes.
    """
    try:
        models = {stage: onnx.load_from_string(graph) for stage, graph in unpack_template(template_path).items()}
    except (zipfile.BadZipFile, zlib.error, KeyError, DecodeError) as error:
        raise WtumiError(f"{template_path} is damaged ({error}); delete it, and torch will export it again") from None
    _fill_initializers(policy, [initializer for model in models.values() for initializer in model.graph.initializer])
    for stage, model in models.items():
        models[stage] = _fold_constants(model, output_directory / f"{stage}.onnx")
    for stage, model in optimize_models(models, precision, has_many_steps).items():
        onnx.save(model, output_directory / f"{stage}.onnx")


def _fill_initializers(policy: PolicyCheckpoint, initializers: list[onnx.TensorProto]) -> None:
    try:
        weights = {f"model.{name}": values for name, values in safetensors.numpy.load_file(policy.weights_path).items()}
    except (safetensors.SafetensorError, TypeError):
        weights = {}
    expected_shapes = {initializer.name: tuple(initializer.dims) for initializer in initializers}
    if {name: values.shape for name, values in weights.items()} != expected_shapes:
        raise WtumiError(f"{policy.weights_path} does not hold the model that policy.json describes")
    for initializer in initializers:
        initializer.raw_data = weights[initializer.name].astype("<f4").tobytes()


def _fold_constants(model: onnx.ModelProto, path: Path) -> onnx.ModelProto:
    """Fold everything that depends only on the weights into constants. The session writes its result to `path`."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC  # portable between CPUs
    options.optimized_model_filepath = str(path)
    options.intra_op_num_threads = 1
    options.log_severity_level = _LOG_ERRORS_ONLY  # It warns about a cast that it folds on a later pass.
    onnxruntime.InferenceSession(
        model.SerializeToString(),
        options,
        providers=["CPUExecutionProvider"],
        disabled_optimizers=["MatMulAddFusion"],  # `optimize_models` selects the kernels.
    )
    return onnx.shape_inference.infer_shapes(onnx.load(path))
