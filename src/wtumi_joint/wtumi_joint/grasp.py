"""The path of the palms in a grasp, and the force at which the grasp ends."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from wtumi_core import geometry
from wtumi_core.signals import Array
from wtumi_joint.load_monitor import LoadMonitor
from wtumi_joint.settings import JointSettings

CLEAR_CONTACT_FORCE_N = 1.0  # Twice the contact threshold.
_ARM_FORCE_FACTOR = 1.2  # Times grasp_force.
_SINGLE_PAD_FORCE_FACTOR = 1.6  # Times grasp_force. The other pad may miss the object.
_SQUEEZE_DEPTH_M = 0.025  # About how far a grasp's targets lie inside the object.
_PREGRASP_DISTANCE_M = 0.05  # Before those targets. From a shorter one, the palms drag a large object off the chest.
_RETRACTION_FRACTION = 0.3  # Of open_distance, toward the body, which keeps the elbows bent.


class GraspPath(NamedTuple):
    """The waypoints of a grasp in order, each as (2, 7) palm poses in `torso_link`.

    The palms open sideways, where the arms have reach to spare. They squeeze along their normals, which keeps the
    contact on the taxels.

    Attributes:
        open: The start of the grasp.
        pregrasp: The poses from which the palms move along their normals.
        nominal: The poses at which the grasp is expected to end.
        closed: The poses at which a grasp without a load fails.
    """

    open: Array
    pregrasp: Array
    nominal: Array
    closed: Array

    @classmethod
    def from_settings(cls, settings: JointSettings) -> Self:
        """Build the path through the `grasp_poses` of `settings`."""
        nominal = geometry.normalize_quaternions(np.reshape(settings.grasp_poses, (2, 7)))
        pregrasp = geometry.move_along_normal(nominal, -_PREGRASP_DISTANCE_M)
        open_poses = geometry.spread_hands(pregrasp, settings.open_distance)
        open_poses[:, 0] -= _RETRACTION_FRACTION * settings.open_distance
        closed = geometry.move_along_normal(nominal, settings.max_overtravel)
        return cls(open=open_poses, pregrasp=pregrasp, nominal=nominal, closed=closed)

    def is_in_workspace(self, workspace: Sequence[float]) -> bool:
        """Return whether both ends of the path lie in `workspace`: the minimum x, y, z, then the maximum, in m."""
        end_positions = np.array([self.open, self.closed])[..., :3]
        return not ((end_positions < workspace[:3]) | (end_positions > workspace[3:])).any()

    def would_touch_object(self, grip_targets: Array) -> bool:
        """Return whether the open pose is narrower than an object that was held with the (2, 7) `grip_targets`."""
        object_width = np.ptp(grip_targets[:, 1]) + 2 * _SQUEEZE_DEPTH_M
        return bool(object_width > np.ptp(self.open[:, 1]))


def is_grasp_firm(load: LoadMonitor, settings: JointSettings, is_closed: bool) -> bool:
    """Decide whether the palms may stop closing.

    Args:
        load: The current force estimates.
        settings: Provides `grasp_force` and `max_force`.
        is_closed: Whether the targets are at the end of the path.

    Returns:
        Whether both palms are loaded, and either press hard enough or cannot close further.
    """
    if not load.are_both_palms_loaded():
        return False
    pad_forces = load.pad_forces
    grasp_force = settings.grasp_force
    if sum(pad_forces) / 2 >= grasp_force or max(pad_forces) >= _SINGLE_PAD_FORCE_FACTOR * grasp_force:
        return True
    # The pads read too little on a soft object, and on a contact beside their taxels.
    if min(pad_forces) >= CLEAR_CONTACT_FORCE_N and sum(load.arm_forces) / 2 >= _ARM_FORCE_FACTOR * grasp_force:
        return True
    return is_closed or max(load.get_bounding_forces()) >= settings.max_force
