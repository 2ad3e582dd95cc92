"""Finds and reads ONNX templates, which let a policy run without torch.

A template is a ZIP archive with one ONNX graph for each stage of the network. It has the names and shapes of the
weights but no values, so it serves every policy of one architecture. The templates of the presets are bundled with
this package, and training writes the template of any other architecture into the policy's directory.
"""

import io
import zipfile
from pathlib import Path

from wtumi_planner.checkpoint import PolicyCheckpoint
from wtumi_planner.config import STAGE_NAMES, ModelConfig

BUNDLED_TEMPLATES_DIRECTORY = Path(__file__).with_name("graphs")
POLICY_TEMPLATE_FILE = "onnx_template.zip"


def get_template_name(config: ModelConfig, walks: bool) -> str:
    """Return a file name that identifies the architecture of `config`, with a velocity output if `walks` is true."""
    sizes = "-".join(str(size) for size in config.architecture.values())
    return f"{sizes}-{'walking' if walks else 'standing'}.zip"


def get_bundled_template_path(config: ModelConfig, walks: bool) -> Path:
    """Return the path of the bundled template for `config` and `walks`, which exists only for the presets."""
    return BUNDLED_TEMPLATES_DIRECTORY / get_template_name(config, walks)


def find_template(policy: PolicyCheckpoint) -> Path | None:
    """Return the bundled template for `policy`, or else the one in its directory, or None if it has neither."""
    candidates = (get_bundled_template_path(policy.model, policy.task.walks), policy.directory / POLICY_TEMPLATE_FILE)
    return next((path for path in candidates if path.is_file()), None)


def pack_template(graphs: dict[str, bytes]) -> bytes:
    """Return the archive of the serialized ONNX `graphs`, which are keyed by stage. It has no timestamps."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for stage in STAGE_NAMES:
            archive.writestr(zipfile.ZipInfo(f"{stage}.onnx"), graphs[stage], zipfile.ZIP_DEFLATED, compresslevel=9)
    return buffer.getvalue()


def unpack_template(path: Path) -> dict[str, bytes]:
    """Return the serialized ONNX graphs in the template at `path`, keyed by stage."""
    with zipfile.ZipFile(path) as archive:
        return {stage: archive.read(f"{stage}.onnx") for stage in STAGE_NAMES}
