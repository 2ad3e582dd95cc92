"""Exports the torch network as an ONNX template.

`python -m wtumi_planner.onnx.export` regenerates the bundled templates, which is necessary after any change to the
network's computation or to the architecture of a preset. Keep the template of an architecture that an earlier
release had as a preset, so that its policies still run without torch.
"""

import logging
import warnings
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from wtumi_planner.config import PRESETS, ModelConfig
from wtumi_planner.models.loading import make_example_inputs
from wtumi_planner.models.planner_model import PlannerModel
from wtumi_planner.onnx.templates import get_bundled_template_path, pack_template


class _StageModule(nn.Module):
    """Exposes one method of the network as a forward pass, which is what the exporter traces."""

    def __init__(self, model: PlannerModel, stage: str) -> None:
        super().__init__()
        self.model = model
        self.stage = stage

    def forward(self, *inputs: Tensor) -> object:
        return getattr(self.model, self.stage)(*inputs)


@torch.no_grad()
def export_template(config: ModelConfig, walks: bool) -> bytes:
    """Trace the network's stages for a batch size of one.

    The graphs are not optimized, so that each weight keeps its name and its shape.

    Args:
        config: The architecture.
        walks: Whether the network predicts the base velocity.

    Returns:
        The content of the template file.
    """
    model = PlannerModel(config, walks)
    inputs = make_example_inputs(config.width)
    _, *context = model.condition(*inputs.condition)
    inputs.denoise.extend(tensor.clone(memory_format=torch.contiguous_format) for tensor in context)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # It warns about optional packages that are not used.
    graphs = {}
    for stage, stage_inputs in inputs._asdict().items():
        module = _StageModule(model, stage).eval()
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            program = torch.onnx.export(module, tuple(stage_inputs), verbose=False, optimize=False)
        assert program is not None
        graphs[stage] = _serialize_without_weights(program.model_proto)
    return pack_template(graphs)


def _serialize_without_weights(model: onnx.ModelProto) -> bytes:
    """Remove the values of the weights, and the debugging metadata, which has stack traces with local paths."""
    graph = model.graph
    for initializer in graph.initializer:
        initializer.ClearField("raw_data")
    values = [*graph.input, *graph.output, *graph.value_info]
    messages: list[Any] = [model, graph, *graph.node, *graph.initializer, *values]
    for message in messages:
        message.ClearField("metadata_props")
        message.ClearField("doc_string")
    return model.SerializeToString()


def main() -> None:
    """Write the bundled templates: one for each architecture among the presets, with and without walking."""
    architectures = {
        get_bundled_template_path(preset.model, walks): (preset.model, walks)
        for preset in PRESETS.values()
        for walks in (False, True)
    }
    for path, (config, walks) in architectures.items():
        path.write_bytes(export_template(config, walks))
        print(f"Wrote {path}")


if __name__ == "__main__":
    main()
