"""Parameters of the admittance node."""

import dataclasses

from wtumi_core.errors import WtumiError
from wtumi_core.settings import Settings, setting

# The force loop is stable up to this force_gain / force_time_constant on a contact of 3.3 N/mm, with 30 ms of delay.
_MAX_GAIN_RATE_M_PER_N_S = 0.01


@dataclasses.dataclass(frozen=True)
class AdmittanceSettings(Settings):
    """Parameters of the admittance node. All may change while it runs, and the filters smooth the effect."""

    force_gain: float = setting("K_F: travel along the palm's normal per force error, m/N", 0, 0.01, live=True)
    force_time_constant: float = setting("Low-pass time constant of the force term, s", 0.05, 5, live=True)
    max_translation: float = setting("Bound on the force term, m", 0, 0.05, live=True)
    centroid_gain: float = setting("K_R: palm tilt per distance of the centroid from center, rad/m", 0, 12, live=True)
    centroid_time_constant: float = setting("Low-pass time constant of the centroid term, s", 0.02, 5, live=True)
    max_rotation: float = setting("Bound on the centroid term, rad", 0, 0.5, live=True)
    max_plan_speed: float = setting("Hand speed above which a plan is rejected, m/s", 0.05, 5, live=True)
    force_timeout: float = setting("Age at which a force reading counts as stale, s", 0.02, 1, live=True)
    fade_time_constant: float = setting("Time constant of the correction's fade on stale force, s", 0.05, 10, live=True)
    min_walk_speed: float = setting("Planned speed below which the legs do not start walking, m/s", 0, 0.5, live=True)
    min_turn_rate: float = setting("Planned yaw rate below which the legs do not start turning, rad/s", 0, 1, live=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if round(self.force_gain / self.force_time_constant, 9) > _MAX_GAIN_RATE_M_PER_N_S:
            min_time_constant = self.force_gain / _MAX_GAIN_RATE_M_PER_N_S
            raise WtumiError(
                f"force_gain {self.force_gain:g} over force_time_constant {self.force_time_constant:g} must be at most "
                f"{_MAX_GAIN_RATE_M_PER_N_S:g}, or the force loop oscillates on a stiff contact; "
                f"that gain needs a force_time_constant of {min_time_constant:g} s or more"
            )
