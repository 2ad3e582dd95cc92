"""Parameters of the nodes that read the headset."""

import dataclasses

from wtumi_core.settings import Settings, setting


@dataclasses.dataclass(frozen=True)
class XrSettings(Settings):
    """Parameters of the xr and human nodes."""

    service_port: int = setting("Port of the XRoboToolkit PC Service on 127.0.0.1", 1024, 65535)
    timeout: float = setting("Time after which a silent headset or a constant pose counts as lost, s", 0.05, 1)
    max_jump: float = setting("Distance from its extrapolated position at which a pose counts as a jump, m", 0.01, 0.3)
    stick_velocity: tuple[float, ...] = setting(
        "Forward and sideways m/s, and yaw rad/s, at full stick deflection", 0, 1, length=3
    )
    max_head_turn: float = setting("With a head-worn headset, the head rotation that fails an episode, rad", 0.01, 3.2)
