"""Parameters of the force node."""

import dataclasses

from wtumi_core.settings import Settings, setting


@dataclasses.dataclass(frozen=True)
class ForceSettings(Settings):
    """Parameters of the force node."""

    baseline_frames: int = setting("Number of unloaded frames whose median becomes a pad's baseline", 5, 1000)
    timeout: float = setting("Time without a new frame from a pad after which the arms hold, s", 0.05, 5)
    zero_tolerance: float = setting("Fraction of full scale above the resting level that counts as a load", 0.002, 0.2)
