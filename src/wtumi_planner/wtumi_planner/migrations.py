"""The format numbers of the planner's files, and the migrations from every earlier format.

A reader passes a file's content through its migration and then handles only the current format. To change a
format, raise its number, add a step here, and add a file of the previous format to `test/data/released`.
"""

from typing import Any

from wtumi_planner.config import FULL_PRECISION_INFERENCE, PRESETS, get_preset

POLICY_FORMAT = 4
EXPORT_FORMAT = 2
TRAINING_STATE_FORMAT = 3


def migrate_policy_metadata(content: dict[str, Any]) -> dict[str, Any]:
    """Return the `content` of a `policy.json` at the current format."""
    version = content["format"]
    content = content | {"format": POLICY_FORMAT}
    if version < 2:  # Format 2 added diffusion.
        content["model"] = content["model"] | {"backbone": "fmt"}
    if version < 3:  # Format 3 added walking.
        content["task"] = content["task"] | {"walks": False}
    if version < 4:  # Format 4 added int8.
        content["model"] = content["model"] | {"precision": "fp32"}
    return content


def migrate_export_metadata(content: dict[str, Any]) -> dict[str, Any]:
    """Return the `content` of an export's `meta/wtumi.json` at the current format."""
    version = content["format"]
    content = content | {"format": EXPORT_FORMAT}
    if version < 2:  # Format 2 added walking.
        content["task"] = content["task"] | {"walks": False}
    return content


def migrate_training_run(run: dict[str, Any]) -> dict[str, Any]:
    """Return the `run` metadata of a `training_state.safetensors` at the current format."""
    # Format 1 gained the first two keys without a new number, and format 2 added the third.
    run = {"backbone": "fmt", "walks": False, "muon": False, **run}
    if run["format"] < 3:  # Format 3 added the settings that a resumed run previously took from the command line.
        run = run | _infer_inference_defaults(run) | {"training_precision": "auto"}
    return run | {"format": TRAINING_STATE_FORMAT}


def migrate_training_tensors(tensors: dict[str, Any], version: int) -> dict[str, Any]:
    """Return the `tensors` of a `training_state.safetensors` of format `version` at the current format."""
    if version >= 3:
        return tensors
    # Format 2 stacked the Muon momenta of all matrices of one shape, under the index of the first matrix.
    migrated_tensors = {}
    for key, tensor in tensors.items():
        if key.startswith("momenta"):
            first_index = int(key.removeprefix("momenta").removesuffix("/momentum"))
            for index, momentum in enumerate(tensor, start=first_index):
                migrated_tensors[f"momenta{index}/momentum_buffer"] = momentum
        else:
            migrated_tensors[key] = tensor
    return migrated_tensors


def _infer_inference_defaults(run: dict[str, Any]) -> dict[str, Any]:
    """Return the `flow_steps` and `precision` of the preset that has the architecture of `run`, if there is one."""
    for name in PRESETS:
        model_config = get_preset(name, run["backbone"]).model
        if model_config.architecture.items() <= run.items():
            return {field: getattr(model_config, field) for field in FULL_PRECISION_INFERENCE}
    return FULL_PRECISION_INFERENCE
