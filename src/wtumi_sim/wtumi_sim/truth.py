"""The simulator's ground truth. Only demonstrators, metrics and displays may read it."""

import dataclasses
from collections.abc import Sequence


@dataclasses.dataclass(frozen=True)
class Truth:
    """The true state of the object and its contacts at one instant.

    The field names are the JSON keys of the topic `sim/truth`, and so of recorded bags. A bag may lack the fields that
    have a default.

    Attributes:
        seed: Seed from which this object was sampled.
        hard: Whether it was sampled from the hard ranges.
        elapsed: Simulated time since its support was removed, in s; 0 until then.
        centre: Its origin in `torso_link`, (3,), in m.
        pose_in_world: Its pose in the world frame, as x, y, z, qw, qx, qy, qz.
        diameter: Its width between the palms, in m.
        load: The weight that no partner bears plus any external force, in `torso_link`, (3,), in N.
        rotation_deg: Its rotation about the pelvis's vertical axis since its support was removed.
        sag_mm: The height that it has lost since then.
        touches: For each pad that it touches, the x and y of the center of pressure on the pad's face in m, and
            the normal force in N.
        carried_m: Straight-line distance of the pelvis from its start position.
        lead: Forward and leftward offset of the partner from their nominal position relative to the carrier, in m.
        pull: Forward and leftward force of the partner on the object, in N.
        worst_lead_m: Largest magnitude of `lead` so far.
        followed_m: Distance that the pelvis has moved in the partner's direction while the partner walked.
        torso_quat_wxyz: Orientation of `torso_link` in the world frame.
    """

    seed: int
    hard: bool
    elapsed: float
    centre: list[float]
    pose_in_world: list[float]
    diameter: float
    load: list[float]
    rotation_deg: float
    sag_mm: float
    touches: dict[str, list[float]]
    carried_m: float = 0.0
    lead: Sequence[float] = (0.0, 0.0)
    pull: Sequence[float] = (0.0, 0.0)
    worst_lead_m: float = 0.0
    followed_m: float = 0.0
    torso_quat_wxyz: Sequence[float] = (1.0, 0.0, 0.0, 0.0)
