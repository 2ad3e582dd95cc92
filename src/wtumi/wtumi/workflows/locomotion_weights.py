"""Downloads the weights of the lower-body policy."""

from pathlib import Path

from wtumi.config import get_legs_path
from wtumi.workflows.arguments import StrPath, to_optional_path
from wtumi_g1.locomotion.config import LocomotionPolicyConfig


def fetch_locomotion_weights(legs_file: StrPath | None = None) -> Path:
    """Download the weights that `legs_file` (by default config/legs.yaml) names, verify them, and return their path."""
    return LocomotionPolicyConfig.load(get_legs_path(to_optional_path(legs_file))).fetch_weights()
