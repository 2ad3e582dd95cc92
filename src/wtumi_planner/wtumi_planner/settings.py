"""Parameters of the planner node."""

import dataclasses

from wtumi_core.errors import WtumiError, make_unknown_name_error
from wtumi_core.settings import Settings, setting
from wtumi_planner.config import MAX_PREFIX_LENGTH, PRECISIONS

MAX_DEADLINE_S = 10.0
_CHOICES = {"precision": ("auto", *PRECISIONS), "device": ("auto", "cpu", "cuda")}


@dataclasses.dataclass(frozen=True)
class PlannerSettings(Settings):
    """Parameters of the planner node."""

    min_prefix: int = setting(
        "Minimum number of steps that a plan takes from the previous plan; latency raises it", 1, MAX_PREFIX_LENGTH
    )
    seed: int = setting("Seed of the sampling noise", 0, 2**31 - 1)
    flow_steps: int = setting("Number of denoising steps per plan; 0 selects the policy's default", 0, 100)
    precision: str = setting("fp32, int8, or auto, which is the policy's default on a CPU and fp32 on a GPU")
    device: str = setting("cpu, or cuda for a GPU, whose first plan must match the CPU's; auto is an alias of cpu")
    deadline: float = setting("Timeout of a served model's reply, after which the arms hold, s", 0.02, MAX_DEADLINE_S)
    warm_up_deadline: float = setting("Timeout of a served model's first reply, at startup, s", 0.1, 3600)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, choices in _CHOICES.items():
            value = getattr(self, name).lower()
            if value not in choices:
                raise make_unknown_name_error(name, value, choices)
            object.__setattr__(self, name, value)
        if self.device == "cuda" and self.precision == "int8":
            raise WtumiError("precision int8 runs only on the CPU; with device cuda, set precision to fp32 or auto")
