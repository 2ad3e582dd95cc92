"""The methods that compute the hand targets of a human episode. Only the method `learned` imports torch."""

from collections.abc import Callable
from pathlib import Path

from wtumi_core.errors import WtumiError, make_unknown_name_error
from wtumi_core.rig import Rig
from wtumi_core.signals import Array
from wtumi_correction import offsets
from wtumi_correction.checkpoint import CorrectionCheckpoint
from wtumi_correction.episode_checks import check_episode_rig, get_episode_arrays
from wtumi_correction.learning.features import NetworkInputs
from wtumi_correction.stiffness import StiffnessModel
from wtumi_correction.variants import DEFAULT_OFFSET_M, METHODS, VARIANTS
from wtumi_data.episodes.loader import REQUIRED_PADS, Episode
from wtumi_joint.settings import JointSettings

Corrector = Callable[[Episode], Array]


def create_corrector(
    method: str,
    rig: Rig,
    joint_settings: JointSettings,
    correction_directory: Path | None = None,
    offset_m: float = DEFAULT_OFFSET_M,
) -> Corrector:
    """Create a function that computes the hand targets of an episode.

    Args:
        method: One of `METHODS`.
        rig: The robot for which the targets are computed.
        joint_settings: The settings of the inverse kinematics in the stiffness model.
        correction_directory: The checkpoint for the method `learned`. It must be None for the other methods.
        offset_m: The offset along the palm's normal for the method `constant`.

    Returns:
        A function from an episode to its (n, 2, 7) target palm poses in the torso frame. It raises `WtumiError` for
        an episode that does not match the rig or the checkpoint.

    Raises:
        WtumiError: If the arguments conflict, or the checkpoint is invalid or was trained for another rig.
    """
    if method not in METHODS:
        raise make_unknown_name_error("method", method, METHODS)
    if method == "learned":
        if correction_directory is None:
            raise WtumiError("give --correction DIRECTORY, or else --method stiffness or --method constant")
        return _create_learned_corrector(CorrectionCheckpoint.load(correction_directory), rig, joint_settings)
    if correction_directory is not None:
        raise WtumiError(f"--method {method} uses no --correction; give one or the other")
    stiffness_model = StiffnessModel(rig, joint_settings) if method == "stiffness" else None

    def compute_targets(episode: Episode) -> Array:
        check_episode_rig(episode, rig)
        arrays = get_episode_arrays(episode)
        if stiffness_model:
            return stiffness_model.compute_targets(arrays)
        return offsets.compute_constant_targets(arrays.measured, arrays.forces, offset_m)

    return compute_targets


def _create_learned_corrector(checkpoint: CorrectionCheckpoint, rig: Rig, joint_settings: JointSettings) -> Corrector:
    checkpoint.check_rig(rig)

    import safetensors.torch

    from wtumi_correction.learning.network import OffsetNetwork

    variant = VARIANTS[checkpoint.variant_name]
    network = OffsetNetwork([rig.pads[pad].grid for pad in REQUIRED_PADS], variant.rotation)
    try:
        network.load_state_dict(safetensors.torch.load_file(checkpoint.weights_path))
    except (RuntimeError, safetensors.SafetensorError):
        raise WtumiError(f"{checkpoint.directory} is damaged: its weights do not fit its form and grids") from None
    stiffness_model = StiffnessModel(rig, joint_settings) if variant.residual else None

    def compute_targets(episode: Episode) -> Array:
        checkpoint.check_episode(episode)
        arrays = get_episode_arrays(episode)
        targets, _ = network.predict_targets(arrays, NetworkInputs.from_episode_arrays(arrays, stiffness_model))
        return targets

    return compute_targets
