"""The fixed dimensions of the planner, its model and training configurations, and their presets."""

import dataclasses
from typing import Any, NamedTuple

from wtumi_core import names
from wtumi_core.errors import make_unknown_name_error
from wtumi_core.settings import Settings, setting

HISTORY_LENGTH = 20  # observed steps of 20 ms
HORIZON = 20  # predicted steps of 20 ms
POSE_SIZE = 18  # two hands, each with a translation and a 6-D rotation
MAX_PREFIX_LENGTH = 8  # steps that a plan can take from the previous plan
IMAGE_SHAPE = (20, 12)  # rows and columns to which every pad is resampled before stacking
PATCH_SIZE = 4
CAMERA_NAMES = ("left", "right", "chest")  # the names of the tactile images for models that expect cameras
STAGE_NAMES = ("encode", "condition", "denoise")  # the methods of PlannerModel that inference runs separately
BACKBONES = ("fmt", "dit")  # flow matching, and diffusion sampled by DDIM
PRECISIONS = ("fp32", "int8")
PAD_CHOICES = {"palms": (*names.PALMS, names.CHEST), "forearms": (*names.FOREARMS, names.CHEST)}

# The fields of ModelConfig that affect only inference, with the values that trade no accuracy for speed.
FULL_PRECISION_INFERENCE: dict[str, Any] = {"flow_steps": 10, "precision": "fp32"}
_WALKING_TRAINING_STEPS = 1200


@dataclasses.dataclass(frozen=True)
class ModelConfig(Settings):
    """The network's architecture, and the inference defaults that the planner's parameters can override."""

    width: int = setting("Token width D", 8, 2048)
    heads: int = setting("Number of attention heads", 1, 32)
    expansion: int = setting("Ratio of the feed-forward width to the token width", 1, 8)
    depth: int = setting("Number of denoiser layers", 1, 32)
    force_depth: int = setting("Number of force head layers", 1, 8)
    vit_width: int = setting("Token width of the tactile ViT", 8, 1024)
    vit_depth: int = setting("Number of tactile ViT layers", 1, 24)
    flow_steps: int = setting("Number of denoising steps per plan", 1, 100)
    backbone: str = setting("Noise schedule: fmt for flow matching, or dit for diffusion")
    precision: str = setting("Precision of the large matrix products on a CPU: fp32 or int8")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.backbone not in BACKBONES:
            raise make_unknown_name_error("backbone", self.backbone, BACKBONES)
        if self.precision not in PRECISIONS:
            raise make_unknown_name_error("precision", self.precision, PRECISIONS)

    @property
    def architecture(self) -> dict[str, int]:
        """The fields that determine the network's layers and the shapes of its weights."""
        excluded_names = (*FULL_PRECISION_INFERENCE, "backbone")
        return {name: size for name, size in self.as_dict().items() if name not in excluded_names}


@dataclasses.dataclass(frozen=True)
class TrainConfig(Settings):
    """The hyperparameters of a training run.

    The batch size is `clips` x `windows`. A clip is a segment of one demonstration. Its windows overlap, so each
    of its frames is encoded only once.
    """

    steps: int = setting("Number of gradient steps", 1, 10_000_000)
    learning_rate: float = setting("Peak learning rate", 1e-7, 0.1)
    clips: int = setting("Number of clips per batch", 1, 1024)
    windows: int = setting("Number of windows per clip", 1, 64)
    seed: int = setting("Seed of the initial weights, the held-out split and the batches", 0, 2**31)
    touch: bool = setting("Whether the network receives the tactile images; false is an ablation")
    muon: bool = setting("Whether Muon, instead of AdamW, optimizes the weight matrices of the hidden layers")


class Preset(NamedTuple):
    """A model configuration and the hyperparameters that train it."""

    model: ModelConfig
    training: TrainConfig


_SMALL_MODEL = ModelConfig(
    width=96,
    heads=4,
    expansion=2,
    depth=2,
    force_depth=1,
    vit_width=32,
    vit_depth=1,
    flow_steps=2,
    backbone="fmt",
    precision="fp32",
)
_PAPER_MODEL = ModelConfig(
    width=320,
    heads=4,
    expansion=4,
    depth=8,
    force_depth=2,
    vit_width=192,
    vit_depth=4,
    flow_steps=1,
    backbone="fmt",
    precision="int8",
)
PRESETS = {
    "small": Preset(
        model=_SMALL_MODEL,
        training=TrainConfig(steps=3000, learning_rate=3e-3, clips=12, windows=4, seed=0, touch=True, muon=False),
    ),
    "quick": Preset(
        model=_SMALL_MODEL,
        training=TrainConfig(steps=1000, learning_rate=3e-3, clips=24, windows=2, seed=0, touch=True, muon=False),
    ),
    "paper": Preset(
        model=_PAPER_MODEL,
        training=TrainConfig(steps=20_000, learning_rate=5e-4, clips=16, windows=4, seed=0, touch=True, muon=False),
    ),
}


def get_preset(name: str, backbone: str, walks: bool = False) -> Preset:
    """Return a preset, adapted to a backbone and to the type of task.

    A preset uses int8 or few denoising steps only where closed-loop trials have validated that.

    Args:
        name: A key of `PRESETS`.
        backbone: One of `BACKBONES`.
        walks: Whether the policy also predicts the base velocity.

    Raises:
        WtumiError: If `name` or `backbone` is unknown.
    """
    if name not in PRESETS:
        raise make_unknown_name_error("preset", name, PRESETS)
    model_config, train_config = PRESETS[name]
    if name == "paper" and backbone == "dit":
        model_config = dataclasses.replace(model_config, **FULL_PRECISION_INFERENCE)
    if name == "small" and walks:  # With more steps, a carrying policy overfits its episodes.
        train_config = dataclasses.replace(train_config, steps=_WALKING_TRAINING_STEPS)
    return Preset(dataclasses.replace(model_config, backbone=backbone), train_config)
