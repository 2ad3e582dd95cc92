"""Training of a correction, with AdamW, warmup, cosine decay, gradient clipping and early stopping."""

import copy
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from tqdm import trange

from wtumi_core.errors import WtumiError, make_unknown_name_error
from wtumi_core.rig import Rig
from wtumi_core.utils.files import check_new_directory
from wtumi_correction.checkpoint import CorrectionCheckpoint
from wtumi_correction.episode_checks import get_target_setup
from wtumi_correction.learning.dataset import CorrectionDataset, Example
from wtumi_correction.learning.losses import compute_losses
from wtumi_correction.learning.metrics import evaluate_correction
from wtumi_correction.learning.network import OffsetNetwork
from wtumi_correction.learning.sampling import CorrectionBatch, augment_inputs, sample_batch
from wtumi_correction.stiffness import StiffnessModel
from wtumi_correction.torch_device import select_torch_device
from wtumi_correction.variants import DEFAULT_TRAINING_STEPS, VARIANTS
from wtumi_data.episodes.loader import REQUIRED_PADS, Episode
from wtumi_joint.settings import JointSettings

_BATCH_SIZE = 32
_PEAK_LEARNING_RATE = 2e-3
_WARMUP_FRACTION = 0.05
_WEIGHT_DECAY = 0.01
_MAX_GRADIENT_NORM = 1.0
_VALIDATION_BATCH_SIZE = 384
_VALIDATION_INTERVAL_STEPS = 50
_EARLY_STOPPING_PATIENCE = 6  # validations without improvement


def train_correction(
    episodes: Iterable[Episode],
    rig: Rig,
    joint_settings: JointSettings,
    variant_name: str,
    output_directory: Path,
    seed: int = 0,
    device: torch.device | str = "cpu",
    steps: int = DEFAULT_TRAINING_STEPS,
    show_progress: bool = True,
) -> dict[str, Any]:
    """Train a correction and save its checkpoint.

    Args:
        episodes: The teleoperated episodes, and for a paired variant the human episodes.
        rig: The robot with which the episodes were recorded.
        joint_settings: The settings of the inverse kinematics in the stiffness model.
        variant_name: A key of `VARIANTS`.
        output_directory: The checkpoint's directory, which must be new or empty.
        seed: The seed of the split, the initial weights and the batches.
        device: A torch device, or `auto`.
        steps: The maximum number of optimizer steps.
        show_progress: Whether to show a progress bar on standard error.

    Returns:
        The training report, which `correction.json` also stores.

    Raises:
        WtumiError: If an argument is invalid, the episodes are unsuitable, or training diverges.
    """
    if variant_name not in VARIANTS:
        raise make_unknown_name_error("form", variant_name, VARIANTS)
    check_new_directory(output_directory)
    device = select_torch_device(str(device))
    variant = VARIANTS[variant_name]
    stiffness_model = StiffnessModel(rig, joint_settings) if variant.residual else None
    dataset = CorrectionDataset.from_episodes(episodes, variant, rig, stiffness_model, seed)
    # The directory is created before training, so that a failure to create it wastes no training time.
    output_directory.mkdir(parents=True, exist_ok=True)

    torch.manual_seed(seed)
    network = OffsetNetwork([dataset.metadata["grids"][pad] for pad in REQUIRED_PADS], variant.rotation).to(device)
    network.fit_normalization([example.inputs for example in dataset.training])
    last_step, best_step = _fit_network(network, dataset, steps, np.random.default_rng(seed), show_progress)
    report = {
        "form": variant_name,
        "seed": seed,
        "steps": last_step,
        "best_step": best_step,
        "episodes": {
            "training": len(dataset.training),
            "held_out": len(dataset.held_out),
            "held_out_teleop": len(dataset.held_out_teleop),
        },
        **evaluate_correction(network, dataset, rig, joint_settings),
        "skipped": dataset.skipped,
        "unpaired": dataset.unpaired,
    }

    setup = dataset.metadata | get_target_setup(rig)
    task = setup.pop("task", "")
    # cuDNN keeps a GRU's weights in one shared block of memory, which safetensors does not accept.
    weights = {name: tensor.cpu().clone() for name, tensor in network.state_dict().items()}
    CorrectionCheckpoint(output_directory, variant_name, task, setup, report).save(safetensors.torch.save(weights))
    return report


def compute_learning_rate(step: int, total_steps: int) -> float:
    """Return the learning rate at `step` (from 1 to `total_steps`): the lesser of linear warmup and cosine decay."""
    warmup_factor = step / (_WARMUP_FRACTION * total_steps)
    decay_factor = (1 + math.cos(math.pi * (step - 1) / total_steps)) / 2
    return _PEAK_LEARNING_RATE * min(warmup_factor, decay_factor)


def _fit_network(
    network: OffsetNetwork, dataset: CorrectionDataset, total_steps: int, rng: np.random.Generator, show_progress: bool
) -> tuple[int, int]:
    """Train `network`, and load the weights with the lowest validation loss, if any example is held out.

    Returns:
        The last step that was run, and the step of the final weights.
    """
    validation_batch = None
    if dataset.held_out:
        # Without augmentation, the gains of two or three held-out pads would determine which weights are selected.
        validation_batch = _sample_augmented_batch(dataset.held_out, _VALIDATION_BATCH_SIZE, rng)
    supports_fused = network.device.type in ("cpu", "cuda")
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY, fused=supports_fused)
    best_weights = None
    best_step = total_steps
    best_loss = math.inf
    step = 0
    for step in trange(1, total_steps + 1, desc="training", unit="step", mininterval=1, disable=not show_progress):
        optimizer.param_groups[0]["lr"] = compute_learning_rate(step, total_steps)
        _run_training_step(network, optimizer, _sample_augmented_batch(dataset.training, _BATCH_SIZE, rng), step)
        is_validation_step = step % _VALIDATION_INTERVAL_STEPS == 0 or step == total_steps
        if validation_batch is None or not is_validation_step:
            continue
        loss = _compute_validation_loss(network, validation_batch)
        if loss < best_loss:
            best_weights = copy.deepcopy(network.state_dict())
            best_step = step
            best_loss = loss
        elif step - best_step >= _EARLY_STOPPING_PATIENCE * _VALIDATION_INTERVAL_STEPS:
            break
    if best_weights:
        network.load_state_dict(best_weights)
    return step, best_step


def _sample_augmented_batch(
    examples: Sequence[Example], window_count: int, rng: np.random.Generator
) -> CorrectionBatch:
    batch = sample_batch(examples, window_count, rng)
    return batch._replace(inputs=augment_inputs(batch.inputs, rng))


def _run_training_step(
    network: OffsetNetwork, optimizer: torch.optim.Optimizer, batch: CorrectionBatch, step: int
) -> None:
    terms = compute_losses(network.train(), batch)
    optimizer.zero_grad()
    torch.stack(list(terms.values())).sum().backward()
    gradient_norm = torch.nn.utils.clip_grad_norm_(network.parameters(), _MAX_GRADIENT_NORM)
    if not gradient_norm.isfinite():
        raise WtumiError(f"training diverged at step {step}; look for outliers with `wtumi data inspect`")
    optimizer.step()


@torch.no_grad()
def _compute_validation_loss(network: OffsetNetwork, batch: CorrectionBatch) -> float:
    terms = compute_losses(network.eval(), batch)
    return (terms["offset"] + terms["mode"]).item()
