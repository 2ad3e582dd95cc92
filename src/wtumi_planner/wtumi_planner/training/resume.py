"""The description of a training run that is saved with its state, and from which the run resumes."""

import contextlib
import dataclasses
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import safetensors

from wtumi_core.errors import WtumiError
from wtumi_planner.checkpoint import TRAINING_STATE_FILE
from wtumi_planner.config import FULL_PRECISION_INFERENCE, ModelConfig, TrainConfig, get_preset
from wtumi_planner.migrations import TRAINING_STATE_FORMAT, migrate_training_run

_DEFAULT_PRESET = "small"
_DEFAULT_BACKBONE = "fmt"


@dataclasses.dataclass(frozen=True)
class SavedRun:
    """The settings and the data with which a training run began.

    Attributes:
        model_config: The architecture and the inference defaults.
        train_config: The hyperparameters.
        walks: Whether the policy predicts the base velocity.
        data_fingerprint: The result of `Dataset.compute_fingerprint`.
        training_precision: The requested precision of training: auto, fp32 or bf16.
    """

    model_config: ModelConfig
    train_config: TrainConfig
    walks: bool
    data_fingerprint: str
    training_precision: str

    @property
    def identity(self) -> dict[str, Any]:
        """The values that must not change when the run resumes."""
        return {
            "walks": self.walks,
            "data": self.data_fingerprint,
            **self.model_config.architecture,
            "backbone": self.model_config.backbone,
            **self.train_config.as_dict(),
        }

    def to_json(self) -> str:
        """Serialize the run at the current format."""
        inference_defaults = {name: getattr(self.model_config, name) for name in FULL_PRECISION_INFERENCE}
        run = self.identity | inference_defaults | {"training_precision": self.training_precision}
        return json.dumps({"format": TRAINING_STATE_FORMAT, **run})


@contextlib.contextmanager
def open_training_state(directory: Path, framework: str) -> Iterator[tuple[Any, int]]:
    """Open the training state in `directory`, with tensors of the safetensors `framework`.

    Yields:
        The open safetensors file, and its format number.

    Raises:
        WtumiError: If the file is missing, damaged or too new.
    """
    path = directory / TRAINING_STATE_FILE
    if not path.is_file():
        raise WtumiError(f"{directory} holds no training to resume")
    try:
        with safetensors.safe_open(path, framework) as file:
            version = json.loads(file.metadata()["run"])["format"]
            if version not in range(1, TRAINING_STATE_FORMAT + 1):
                raise WtumiError(f"{path} has format {version}; this release reads 1 to {TRAINING_STATE_FORMAT}")
            yield file, version
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
        raise WtumiError(f"{path} is damaged: {error!r}") from None


def read_saved_run(directory: Path) -> SavedRun:
    """Read the settings of the unfinished run in `directory`, which any release may have begun.

    Raises:
        WtumiError: If the training state is missing, damaged or too new.
    """
    with open_training_state(directory, "numpy") as (file, _):
        run = migrate_training_run(json.loads(file.metadata()["run"]))
        return SavedRun(
            model_config=ModelConfig(**{name: run[name] for name in ModelConfig.get_specs()}),
            train_config=TrainConfig(**{name: run[name] for name in TrainConfig.get_specs()}),
            walks=run["walks"],
            data_fingerprint=run["data"],
            training_precision=run["training_precision"],
        )


def resolve_configs(
    output_directory: Path,
    *,
    resume: bool,
    walks: bool,
    preset: str | None = None,
    backbone: str | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> tuple[ModelConfig, TrainConfig]:
    """Combine the user's options with the preset of a new run, or with the saved settings of a resumed run.

    An option that is None was not specified. One that contradicts a resumed run is applied here, so that
    `run_training` rejects it by name.

    Args:
        output_directory: The policy's directory, which is read only with `resume`.
        resume: Whether to continue the unfinished run in `output_directory`.
        walks: Whether the policy predicts the base velocity, which affects the preset of a new run.
        preset: A key of `PRESETS`. A new run defaults to small.
        backbone: One of `BACKBONES`. A new run defaults to fmt.
        overrides: Values for fields of `TrainConfig`.

    Returns:
        The model configuration and the hyperparameters.

    Raises:
        WtumiError: If an option is invalid, or if there is no readable run to resume.
    """
    if resume:
        saved_run = read_saved_run(output_directory)
        backbone = backbone or saved_run.model_config.backbone
        if preset:
            model_config = get_preset(preset, backbone).model
        else:
            model_config = dataclasses.replace(saved_run.model_config, backbone=backbone)
        train_config = saved_run.train_config  # The preset may have changed since the run began.
    else:
        model_config, train_config = get_preset(preset or _DEFAULT_PRESET, backbone or _DEFAULT_BACKBONE, walks)
    specified_values = {name: value for name, value in (overrides or {}).items() if value is not None}
    return model_config, TrainConfig.parse(train_config.as_dict() | specified_values, "training options")
