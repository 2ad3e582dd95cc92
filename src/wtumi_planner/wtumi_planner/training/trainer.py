"""Trains a policy with an exponential moving average of its weights. On a CPU, a resumed run is bit-identical."""

import contextlib
import copy
import time
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from wtumi_core.errors import ResumableInterrupt, WtumiError
from wtumi_core.rig import find_first_mismatch
from wtumi_core.utils.files import check_new_directory, compute_sha256, write_atomic
from wtumi_core.utils.signal_handling import catch_interrupts
from wtumi_planner.checkpoint import METADATA_FILE, TRAINING_STATE_FILE, WEIGHTS_FILE, PolicyCheckpoint
from wtumi_planner.config import ModelConfig, TrainConfig
from wtumi_planner.data.dataset import Dataset, compute_normalization_stats
from wtumi_planner.data.features import Normalizer
from wtumi_planner.data.sampling import sample_batch
from wtumi_planner.migrations import migrate_training_tensors
from wtumi_planner.models.planner_model import PlannerModel
from wtumi_planner.onnx.templates import POLICY_TEMPLATE_FILE, get_bundled_template_path
from wtumi_planner.training import losses
from wtumi_planner.training.distributed import DistributedContext
from wtumi_planner.training.optimizers import compute_learning_rate, create_optimizers, set_learning_rate
from wtumi_planner.training.resume import SavedRun, open_training_state, read_saved_run

_MAX_EMA_DECAY = 0.995
_EMA_WARM_UP_STEPS = 10
_MAX_GRADIENT_NORM = 1.0
_LOG_INTERVAL_STEPS = 20
_VALIDATION_INTERVAL_STEPS = 500
_VALIDATION_BATCH_COUNT = 10
_SAVE_PERIOD_S = 30.0
# These follow the seed in the key of a random generator, so that the two sets of batches are independent.
_VALIDATION_STREAM = 0
_TRAINING_STREAM = 1


class Trainer:
    """The whole state of a training run.

    A step's batch depends only on the seed and the step number, so no random generator has to be saved.

    Args:
        dataset: The demonstrations, of which a tenth is held out.
        model_config: The architecture.
        train_config: The hyperparameters.
        context: The device and the other processes.
        precision: fp32, bf16 for mixed precision, or auto for bf16 on a GPU that supports it.

    Attributes:
        step: The number of completed gradient steps.
        model: The network that is being optimized.
        ema_model: Its exponential moving average, which becomes the policy.
        normalizer: The normalization, fitted to the training episodes.
    """

    def __init__(
        self,
        dataset: Dataset,
        model_config: ModelConfig,
        train_config: TrainConfig,
        context: DistributedContext,
        precision: str = "auto",
    ) -> None:
        self.step = 0
        self._dataset = dataset
        self._context = context
        self._run = SavedRun(
            model_config=model_config,
            train_config=train_config,
            walks=dataset.task.walks,
            data_fingerprint=dataset.compute_fingerprint(),
            training_precision=precision,
        )
        # bfloat16 has the range of float32, so the loss needs no scaling. Weights and optimizers stay in float32.
        self._uses_bf16 = precision == "bf16" or (precision == "auto" and _is_bf16_gpu(context.device))
        self._training_episodes, held_out_episodes = dataset.split(train_config.seed)
        self._statistics = compute_normalization_stats(self._training_episodes, train_config.touch)
        self.normalizer = Normalizer(self._statistics)
        rng = np.random.default_rng([train_config.seed, _VALIDATION_STREAM])
        self._held_out_batches = [
            sample_batch(held_out_episodes, self.normalizer, train_config, rng, augment=False)
            for _ in range(_VALIDATION_BATCH_COUNT if held_out_episodes else 0)
        ]
        torch.manual_seed(train_config.seed)
        self.model = PlannerModel(model_config, dataset.task.walks).to(context.device)
        self.ema_model = copy.deepcopy(self.model).requires_grad_(False)
        self._loss_module = context.wrap_model(losses.LossModule(self.model))
        self._optimizers = create_optimizers(self.model, train_config.muon)

    def train_step(self) -> dict[str, float]:
        """Take one gradient step.

        Returns:
            Each loss term as `loss/<name>`, and the `learning_rate`.

        Raises:
            WtumiError: If the gradient is not finite.
        """
        config = self._run.train_config
        batch_index = self.step * self._context.process_count + self._context.rank
        rng = np.random.default_rng([config.seed, _TRAINING_STREAM, batch_index])
        batch = sample_batch(self._training_episodes, self.normalizer, config, rng, augment=True)
        with torch.autocast(self._context.device.type, torch.bfloat16, enabled=self._uses_bf16):
            loss_terms = self._loss_module(batch)
        self.model.zero_grad()
        torch.stack(list(loss_terms.values())).sum().backward()
        gradient_norm = torch.nn.utils.clip_grad_norm_(self.model.parameters(), _MAX_GRADIENT_NORM, foreach=True)
        if not gradient_norm.isfinite():
            raise WtumiError(
                f"training diverged at step {self.step}; try a --learning-rate below {config.learning_rate:g}"
            )
        learning_rate = compute_learning_rate(self.step, config)
        for optimizer in self._optimizers.values():
            set_learning_rate(optimizer, learning_rate)
            optimizer.step()
        self.step += 1
        self._update_ema_model()
        return {f"loss/{name}": term.item() for name, term in loss_terms.items()} | {"learning_rate": learning_rate}

    def compute_held_out_errors(self) -> dict[str, float]:
        """Return the errors of `ema_model` on the held-out episodes, or nothing if the dataset has one episode."""
        if not self._held_out_batches:
            return {}
        return losses.compute_held_out_errors(self.ema_model, self._held_out_batches, self.normalizer)

    def save_state(self, directory: Path) -> None:
        """Write the weights, their average and the optimizers' state into `directory`, atomically."""
        groups = {"model": self.model.state_dict(), "average": self.ema_model.state_dict()}
        for prefix, optimizer in self._optimizers.items():
            for index, parameter_state in optimizer.state_dict()["state"].items():
                groups[f"{prefix}{index}"] = parameter_state
        tensors = {f"{group}/{name}": tensor for group, members in groups.items() for name, tensor in members.items()}
        metadata = {"step": str(self.step), "run": self._run.to_json()}
        write_atomic(directory / TRAINING_STATE_FILE, safetensors.torch.save(tensors, metadata), replace=True)

    def load_state(self, directory: Path) -> None:
        """Continue from the state that `save_state` wrote into `directory`.

        Raises:
            WtumiError: If the state is unreadable, or if it belongs to other data or other settings.
        """
        mismatch = find_first_mismatch(self._run.identity, read_saved_run(directory).identity)
        if mismatch:
            raise WtumiError(f"resume with the bags and options with which {directory} was started: {mismatch}")
        with open_training_state(directory, "pt") as (file, version):
            self.step = int(file.metadata()["step"])
            tensors = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
        groups: dict[str, dict[str, torch.Tensor]] = {}
        for key, tensor in migrate_training_tensors(tensors, version).items():
            group, name = key.split("/")
            groups.setdefault(group, {})[name] = tensor.clone()
        self.model.load_state_dict(groups.pop("model"))
        self.ema_model.load_state_dict(groups.pop("average"))
        for prefix, optimizer in self._optimizers.items():
            state = {int(group.removeprefix(prefix)): groups[group] for group in groups if group.startswith(prefix)}
            optimizer.load_state_dict(optimizer.state_dict() | {"state": state})

    def save_policy(self, directory: Path, report: dict[str, Any]) -> PolicyCheckpoint:
        """Write `ema_model` into `directory` as a policy, with `report` added to its training metadata."""
        model_config = self._run.model_config
        weights_path = directory / WEIGHTS_FILE
        weights_path.write_bytes(safetensors.torch.save(self.ema_model.state_dict()))
        if not get_bundled_template_path(model_config, self._run.walks).is_file():
            from wtumi_planner.onnx.export import export_template  # slow to import

            (directory / POLICY_TEMPLATE_FILE).write_bytes(export_template(model_config, self._run.walks))
        policy = PolicyCheckpoint(
            directory=directory,
            task=self._dataset.task,
            statistics=self._statistics,
            setup=self._dataset.setup,
            model=model_config,
            training={
                **self._run.train_config.as_dict(),
                "episodes": len(self._dataset.demonstrations),
                "parameters": sum(parameter.numel() for parameter in self.model.parameters()),
                **report,
                "processes": self._context.process_count,
                "precision": "bf16" if self._uses_bf16 else "fp32",
            },
            weights_sha256=compute_sha256(weights_path),
        )
        policy.save()
        return policy

    def _update_ema_model(self) -> None:
        decay = min(_MAX_EMA_DECAY, self.step / (self.step + _EMA_WARM_UP_STEPS))
        update_average = torch.optim.swa_utils.get_ema_multi_avg_fn(decay)
        update_average(list(self.ema_model.parameters()), list(self.model.parameters()), None)


def check_output_directory(directory: Path, resume: bool) -> None:
    """Raise WtumiError if training would overwrite data in `directory`, or if there is no run to `resume`."""
    if (directory / METADATA_FILE).exists():
        raise WtumiError(f"{directory} already holds a finished policy; choose a new directory")
    has_state = (directory / TRAINING_STATE_FILE).is_file()
    if resume:
        if not has_state:
            raise WtumiError(f"{directory} holds no training to resume")
    elif has_state:
        raise WtumiError(f"{directory} holds an unfinished run; continue it with --resume, or choose a new directory")
    else:
        check_new_directory(directory)


def run_training(
    dataset: Dataset,
    model_config: ModelConfig,
    train_config: TrainConfig,
    output_directory: Path,
    context: DistributedContext,
    resume: bool,
    precision: str = "auto",
    show_progress: bool = True,
) -> PolicyCheckpoint | None:
    """Train to the last step and write the policy. Ctrl-C saves the state at the end of the current step.

    Args:
        dataset: The demonstrations.
        model_config: The architecture.
        train_config: The hyperparameters.
        output_directory: Receives the training state, the TensorBoard logs and the policy.
        context: The device and the other processes. Only the main process writes files.
        resume: Whether to continue from the state in `output_directory`.
        precision: See `Trainer`. With `resume`, auto selects the precision with which the run began.
        show_progress: Whether to show a progress bar on the standard error.

    Returns:
        The policy in the main process, and None in the others.

    Raises:
        WtumiError: If training diverges, or if the saved state does not match the arguments.
        ResumableInterrupt: After SIGINT or SIGTERM, once the state is saved.
    """
    if resume and precision == "auto":
        precision = read_saved_run(output_directory).training_precision
    trainer = Trainer(dataset, model_config, train_config, context, precision)
    if resume:
        trainer.load_state(output_directory)
    context.wait_for_all_processes()  # All must have read the directory before the main process changes it.
    if context.is_main_process:
        output_directory.mkdir(parents=True, exist_ok=True)
        trainer.save_state(output_directory)
    scalars = _run_steps(trainer, train_config.steps, output_directory, context, show_progress)
    if not context.is_main_process:
        return None
    report = {group: _select_scalars(scalars, group) for group in ("loss", "held_out")}
    policy = trainer.save_policy(output_directory, report)
    (output_directory / TRAINING_STATE_FILE).unlink()
    return policy


def _run_steps(
    trainer: Trainer, step_count: int, directory: Path, context: DistributedContext, show_progress: bool
) -> dict[str, float]:
    """Train until step `step_count`, saving the state periodically, and return the scalars of the last step."""
    scalars: dict[str, float] = {}
    last_save_time = time.monotonic()
    with contextlib.ExitStack() as stack:
        received_signals = stack.enter_context(catch_interrupts())
        writer = None
        if context.is_main_process:
            writer = stack.enter_context(SummaryWriter(str(directory / "logs"), purge_step=trainer.step + 1))
        # Passing `disable=False` would override the environment variable TQDM_DISABLE.
        options: dict[str, Any] = {} if show_progress and context.is_main_process else {"disable": True}
        progress_bar = stack.enter_context(
            tqdm(desc="training", initial=trainer.step, total=step_count, unit="step", mininterval=1, **options)
        )
        while trainer.step < step_count:
            scalars = trainer.train_step()
            is_last_step = trainer.step == step_count
            if writer:
                scalars = _log_step(trainer, scalars, is_last_step, writer, progress_bar)
            progress_bar.update()
            if is_last_step:
                break
            is_interrupted = context.reduce_any(bool(received_signals))
            if context.is_main_process and (is_interrupted or time.monotonic() - last_save_time > _SAVE_PERIOD_S):
                trainer.save_state(directory)
                last_save_time = time.monotonic()
            if is_interrupted:
                # If another process exited first, torchrun would kill the main process while it writes.
                context.wait_for_all_processes()
                raise ResumableInterrupt(
                    f"stopped at step {trainer.step}; add --resume to the same command to continue"
                )
    return scalars


def _log_step(
    trainer: Trainer, scalars: dict[str, float], is_last_step: bool, writer: SummaryWriter, progress_bar: Any
) -> dict[str, float]:
    """Validate and log if either is due, and return `scalars` with any held-out errors added."""
    if is_last_step or trainer.step % _VALIDATION_INTERVAL_STEPS == 0:
        errors = trainer.compute_held_out_errors()
        scalars = scalars | {f"held_out/{name}": value for name, value in errors.items()}
        progress_bar.set_postfix(errors)
    if is_last_step or trainer.step % _LOG_INTERVAL_STEPS == 0:
        for name, value in scalars.items():
            writer.add_scalar(name, value, trainer.step)
    return scalars


def _select_scalars(scalars: dict[str, float], group: str) -> dict[str, float]:
    prefix = f"{group}/"
    return {name.removeprefix(prefix): value for name, value in scalars.items() if name.startswith(prefix)}


def _is_bf16_gpu(device: torch.device) -> bool:
    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
