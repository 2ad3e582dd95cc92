"""Parameters of the joint node."""

import dataclasses

from wtumi_core.errors import WtumiError
from wtumi_core.settings import Settings, setting

# Converts approach_speed, grasp_speed and max_jump to the angular limits that go with them.
ROTATION_PER_TRANSLATION_RAD_M = 6.0
_SQUARED_NORM_TOLERANCE = 0.05


@dataclasses.dataclass(frozen=True)
class JointSettings(Settings):
    """Parameters of the joint node. Positions are in `torso_link`."""

    max_joint_speed: float = setting("Speed limit of each commanded joint, rad/s", 0.1, 10)
    joint_margin: float = setting("Distance that commands keep from the joint limits, rad", 0, 0.3)
    collision_margin: float = setting("Distance that commands keep from self-collision, m", 0, 0.05)
    max_hand_speed: float = setting("Linear speed limit of the targets while following, m/s", 0.01, 2)
    max_hand_turn_rate: float = setting("Angular speed limit of the targets while following, rad/s", 0.1, 10)
    approach_speed: float = setting("Hand speed when opening, or approaching a distant command, m/s", 0.01, 0.5)
    grasp_speed: float = setting("Hand speed when grasping and releasing, m/s", 0.005, 0.2)
    grasp_poses: tuple[float, ...] = setting(
        "Left and right target of a nominal grasp, each x y z qx qy qz qw; a policy sets its own", -1, 1, length=14
    )
    grasp_force: float = setting("Mean palm force that ends a grasp, N; a policy sets its own", 0.5, 18)
    open_distance: float = setting("Distance that each palm moves sideways to open, m", 0.02, 0.2)
    max_overtravel: float = setting("Distance that a grasp may close past grasp_poses before it fails, m", 0, 0.1)
    workspace: tuple[float, ...] = setting("Minimum x y z, then maximum x y z of the targets, m", -1, 1, length=6)
    max_jump: float = setting("Step between two commands that holds loaded arms and slows free arms, m", 0.02, 0.35)
    max_lead: float = setting("Maximum distance between a palm's commanded and measured position, m", 0.02, 0.2)
    max_force: float = setting("Normal force at which a palm stops pressing harder, N", 1, 20)
    min_load_force: float = setting("Force from an arm's deflection below which its palm is not loaded, N", 0.2, 10)
    hold_on_load_loss: bool = setting("Hold when a grasped load is lost; false for a task that puts it down")
    command_timeout: float = setting("Age of the newest hand command at which the arms hold, s", 0.02, 2)
    sensor_timeout: float = setting("Age at which joint states, IMU and force count as lost, s", 0.02, 2)
    tf_rate: float = setting("Rate of the robot's TF frames, Hz", 1, 100)

    def __post_init__(self) -> None:
        super().__post_init__()
        if any(minimum >= maximum for minimum, maximum in zip(self.workspace[:3], self.workspace[3:], strict=True)):
            raise WtumiError(
                f"workspace is {list(self.workspace)}; it must list the minimum x, y and z, and then the maximum"
            )
        for quaternion in (self.grasp_poses[3:7], self.grasp_poses[10:]):
            if abs(sum(value**2 for value in quaternion) - 1) > _SQUARED_NORM_TOLERANCE:
                raise WtumiError(f"grasp_poses contains {list(quaternion)}, which is not a unit quaternion")
