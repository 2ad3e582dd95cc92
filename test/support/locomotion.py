"""Lower-body policies for tests: the default configuration, and small ONNX networks with its input and output."""

import onnx

from wtumi_core.defaults import LEGS_FILE
from wtumi_g1.locomotion.config import LocomotionPolicyConfig

FALCON_CONFIG = LocomotionPolicyConfig.load(LEGS_FILE)
FALCON_WEIGHTS = "locomotion/falcon_g1_29dof.onnx"  # relative to the `reference_data` fixture
_SIGNATURE = '<ir_version: 9, opset_import: ["" : 18]> policy (float[1, 575] x) => (float[1, 29] y)'


def write_constant_network(directory, output):
    """Write a network that gives `output` for every joint, and return its path."""
    constants = f"<float[1] output = {{{output}}}, int64[2] shape = {{1, 29}}>"
    return _write_network(directory / "constant.onnx", constants, "y = Expand(output, shape)")


def write_slice_network(directory, start):
    """Write a network whose 29 outputs are its inputs from the index `start`, and return its path."""
    constants = f"<int64[1] start = {{{start}}}, int64[1] end = {{{start + 29}}}, int64[1] axis = {{1}}>"
    return _write_network(directory / f"slice_{start}.onnx", constants, "y = Slice(x, start, end, axis)")


def _write_network(path, constants, body):
    onnx.save(onnx.parser.parse_model(f"{_SIGNATURE} {constants} {{ {body} }}"), path)
    return path
