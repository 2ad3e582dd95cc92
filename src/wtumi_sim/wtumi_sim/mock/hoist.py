"""A hoist for the free-standing mock robot, with a scripted operator."""

import mujoco
import numpy as np

from wtumi_g1.control.phase import Phase
from wtumi_sim.robot_model import HOIST_EQUALITY_NAME
from wtumi_sim.world import World

_FOOT_CLEARANCE_M = 0.05  # The gap between the floor and the feet of a lifted robot with straight legs.
_TRAVEL_SPEED_M_PER_S = 0.2
_LANDING_SPEED_M_PER_S = 0.02
_LEVELING_RATE_PER_S = 1.0
_LOWERED_LOAD_FRACTION = 0.2  # Lowering stops when the hoist bears only this fraction of the robot's weight.


class Hoist:
    """Lowers a robot that is in its stance, detaches once it balances, and lifts it in any other phase.

    A real hoist has a rope. This one is welded to the pelvis, which also represents a person who steadies the robot.

    Args:
        world: The simulation of a free-standing robot, which this constructor lifts off the floor.
    """

    def __init__(self, world: World) -> None:
        model = world.model
        self._world = world
        self._weld_id = model.equality(HOIST_EQUALITY_NAME).id
        self._robot_weight = -model.body("pelvis").subtreemass[0] * model.opt.gravity[2]
        # Poses are x, y, z, qw, qx, qy, qz. At a height of zero, the feet of straight legs touch the floor.
        self._pelvis_pose = world.data.joint("pelvis").qpos
        self._pelvis_pose[2] = _FOOT_CLEARANCE_M
        self._target_pose = self._pelvis_pose.copy()
        self._last_update_time = world.time
        self.update(Phase.OFF)

    def update(self, phase: str) -> None:
        """Move the hoist for the whole-body controller's `phase`.

        Call this directly before the physics steps, because `Simulator.command_legs` detaches the hoist.
        """
        world = self._world
        pose = self._target_pose
        dt = world.time - self._last_update_time
        self._last_update_time = world.time

        world.data.eq_active[self._weld_id] = phase != Phase.BALANCING
        if phase == Phase.BALANCING:
            pose[:] = self._pelvis_pose
        elif phase != Phase.STANDING:
            pose[2] = min(pose[2] + _TRAVEL_SPEED_M_PER_S * dt, _FOOT_CLEARANCE_M)
            pose[4:6] *= 1 - min(_LEVELING_RATE_PER_S * dt, 1)
            pose[3:] /= np.linalg.norm(pose[3:])
        elif self._get_vertical_force() > _LOWERED_LOAD_FRACTION * self._robot_weight:
            speed = _TRAVEL_SPEED_M_PER_S if pose[2] > 0 else _LANDING_SPEED_M_PER_S
            pose[2] -= speed * dt

        # A weld's data is its anchor in the world, then its anchor in the pelvis, then the world's relative rotation.
        inverse_quat_wxyz = pose[3:] * [1, -1, -1, -1]
        world.model.eq_data[self._weld_id, :10] = [*pose[:3], 0, 0, 0, *inverse_quat_wxyz]

    def _get_vertical_force(self) -> float:
        data = self._world.data
        is_weld_row = (data.efc_type == mujoco.mjtConstraint.mjCNSTR_EQUALITY) & (data.efc_id == self._weld_id)
        return float(data.efc_force[is_weld_row][2]) if is_weld_row.any() else 0.0
