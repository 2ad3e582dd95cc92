"""Pinocchio models of the G1 with its pads."""

import functools

import numpy as np
import pinocchio as pin

from wtumi_core import names
from wtumi_core.rig import Pad, Rig
from wtumi_core.signals import Array

GRAVITY = np.array([0.0, 0.0, -9.81])
_LEFT_POSTURE = np.array([-0.3, 1.19, -0.2, 0.3, -0.6, 0.0, 0.0])
_MIRROR_SIGNS = np.array([1, -1, -1, 1, -1, 1, -1])
# The elbows point outward, which leaves room for an object at the chest. IK is regularized toward this posture.
OPEN_POSTURE = np.concatenate([_LEFT_POSTURE, _LEFT_POSTURE * _MIRROR_SIGNS])


def get_transform_pad_to_link(pad: Pad) -> pin.SE3:
    """Return the transform that maps points from the frame of `pad` to the frame of the link that carries it."""
    return pin.SE3(pin.rpy.rpyToMatrix(np.array(pad.rpy)), np.array(pad.xyz))


def build_robot_model(rig: Rig) -> pin.Model:
    """Build the model of the whole robot, rooted at the pelvis, with the frame and mass of each pad of `rig`."""
    model = pin.buildModelFromUrdf(str(rig.urdf_path))
    for name, pad in rig.pads.items():
        link_id = model.getFrameId(pad.link)
        link = model.frames[link_id]
        placement = link.placement * get_transform_pad_to_link(pad)
        center = pin.SE3(np.eye(3), np.array([0.0, 0.0, -pad.size[2] / 2]))
        model.appendBodyToJoint(link.parentJoint, pin.Inertia.FromBox(pad.mass, *pad.size), placement * center)
        model.addFrame(pin.Frame(name, link.parentJoint, link_id, placement, pin.FrameType.OP_FRAME))
    return model


@functools.lru_cache(1)
def _build_arm_model(rig: Rig) -> pin.Model:
    robot = build_robot_model(rig)
    locked_joints = [robot.getJointId(name) for name in names.LOWER_JOINTS]
    model = pin.buildReducedModel(robot, locked_joints, pin.neutral(robot))
    transform_pelvis_to_torso = model.frames[model.getFrameId(names.BASE_FRAME)].placement.inverse()
    for joint in range(1, model.njoints):
        if model.parents[joint] == 0:
            model.jointPlacements[joint] = transform_pelvis_to_torso * model.jointPlacements[joint]
    return model


class ArmKinematics:
    """Kinematics of both arms, rooted at `torso_link`.

    In every method, `q` holds the (14,) joint positions in rad, in the order of `names.ARM_JOINTS`.

    Attributes:
        model: This instance's own copy of the Pinocchio model.
        data: The Pinocchio data, which every method overwrites.
    """

    def __init__(self, rig: Rig) -> None:
        self.model = _build_arm_model(rig).copy()
        self.data = self.model.createData()
        self._palm_frames = [self.model.getFrameId(name) for name in names.PALMS]

    def compute_palm_poses(self, q: Array) -> Array:
        """Return the (2, 7) palm poses at `q`."""
        return np.array(self.compute_palm_pose_tuples(q))

    def compute_palm_pose_tuples(self, q: Array) -> list[tuple[float, ...]]:
        """Return the palm poses at `q` as tuples of floats, which are faster to create and compare than arrays."""
        model = self.model
        data = self.data
        pin.forwardKinematics(model, data, q)
        return [pin.SE3ToXYZQUATtuple(pin.updateFramePlacement(model, data, frame)) for frame in self._palm_frames]

    def compute_palm_jacobians(
        self, q: Array, reference_frame: pin.ReferenceFrame = pin.LOCAL_WORLD_ALIGNED
    ) -> list[tuple[pin.SE3, Array]]:
        """Compute each palm's placement and Jacobian.

        Args:
            q: The joint positions.
            reference_frame: The axes of the Jacobians. The default is the axes of `torso_link`.

        Returns:
            For each palm, its placement in `torso_link` and its (6, 14) Jacobian with the linear rows first.
        """
        model = self.model
        data = self.data
        pin.computeJointJacobians(model, data, q)
        return [
            (pin.updateFramePlacement(model, data, frame), pin.getFrameJacobian(model, data, frame, reference_frame))
            for frame in self._palm_frames
        ]

    def compute_normal_jacobian(self, q: Array) -> Array:
        """Return the (2, 14) Jacobian at `q` of each palm's translation along its normal, in m/rad."""
        return np.array([palm.rotation[:, 2] @ jacobian[:3] for palm, jacobian in self.compute_palm_jacobians(q)])

    def compute_gravity_torque(self, q: Array, gravity_in_torso: Array) -> Array:
        """Return the (14,) torques (N m) that hold the arms at `q` against the (3,) `gravity_in_torso` (m/s^2)."""
        self.model.gravity.linear = gravity_in_torso
        return np.array(pin.computeGeneralizedGravity(self.model, self.data, q))


def compute_gravity_in_torso(pelvis_quat_xyzw: Array, waist: Array) -> Array:
    """Express gravity in `torso_link`.

    Args:
        pelvis_quat_xyzw: The (4,) orientation of the pelvis in the world, from its IMU.
        waist: The (3,) yaw, roll and pitch of the waist, in rad.

    Returns:
        The (3,) gravitational acceleration, in m/s^2.
    """
    yaw, roll, pitch = waist.tolist()
    pelvis_rotation = pin.Quaternion(pelvis_quat_xyzw).normalized().matrix()
    waist_rotation = pin.rpy.rpyToMatrix(roll, 0.0, yaw).dot(pin.rpy.rpyToMatrix(0.0, pitch, 0.0))
    return np.asarray(GRAVITY.dot(pelvis_rotation).dot(waist_rotation))
