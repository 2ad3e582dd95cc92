"""The simulation of a human demonstrator: a chest plate and two spring-mounted GripTacs, with no model of the G1."""

import cmath

import mujoco
import numpy as np

from wtumi_core import geometry, names
from wtumi_core.rig import Rig
from wtumi_core.signals import Array
from wtumi_sim.objects import ObjectSpec, compile_with_object
from wtumi_sim.rigid import BALL
from wtumi_sim.scene import add_floor, add_pad_body, add_pad_geom, configure_physics
from wtumi_sim.tactile_model import create_simulated_pads
from wtumi_sim.world import World

HAND_STIFFNESS_N_PER_M = 1500.0  # This is over four times the stiffness of the robot's arm.
_HAND_DAMPING_NS_PER_M = 50.0
_WRIST_STIFFNESS_NM_PER_RAD = 40.0
_WRIST_DAMPING_NMS_PER_RAD = 0.9
_HAND_MASS_KG = 1.0  # The mass and the inertia include the GripTac.
_HAND_INERTIA_KG_M2 = 0.005
_PLATE_HEIGHT_M = 1.1
_TRACKING_NOISE_STD = np.array([[0.001], [np.radians(0.2)]])  # Position (m) and rotation (rad), on each axis.
_HAND_QPOS_SLICE = slice(14)
_POSE_XYZW_TO_WXYZ = [0, 1, 2, 6, 3, 4, 5]


class HumanSimulator(World):
    """A person who wears the chest plate and holds two GripTacs, each on a spring from its target pose.

    The world frame is `torso_link`, and the person walks as a kinematic base.

    Args:
        rig: The geometry of the pads.
        seed: Seed of the sensors, of the tracking noise and of the first object.
        hard: Whether objects are sampled from the hard ranges.
        object_spec: The object to simulate.
        forearm_poses: Poses of the forearm pads in the palms' frames, (2, 7), or None if the person wears none.
    """

    def __init__(
        self,
        rig: Rig,
        seed: int,
        hard: bool = False,
        object_spec: ObjectSpec = BALL,
        forearm_poses: Array | None = None,
    ) -> None:
        pad_names = [*names.PALMS, names.CHEST]
        if forearm_poses is not None:
            pad_names += names.FOREARMS
        model = compile_with_object(_build_human_spec(rig, forearm_poses), object_spec)
        pads = create_simulated_pads({name: rig.pads[name] for name in pad_names}, seed)
        super().__init__(model, rig, pads, object_spec, seed, hard)
        self._tracking_rng = np.random.default_rng([seed, 3])
        mujoco.mj_forward(self.model, self.data)

    def set_hand_targets(self, hand_targets: Array, teleport: bool = False) -> None:
        """Set the springs' rest poses to the (2, 7) `hand_targets`. With `teleport`, also place the hands there."""
        self.model.qpos_spring[_HAND_QPOS_SLICE] = hand_targets[:, _POSE_XYZW_TO_WXYZ].ravel()
        if teleport:
            self.data.qpos[_HAND_QPOS_SLICE] = self.model.qpos_spring[_HAND_QPOS_SLICE]

    def measure_hand_poses(self) -> Array:
        """Return the (2, 7) palm poses in `torso_link`, with a headset's tracking noise."""
        return np.array([self._add_tracking_noise(pose) for pose in self.get_palm_poses()])

    def measure_plate_pose(self) -> Array:
        """Return the (7,) pose of `torso_link` in the floor frame, with a headset's tracking noise."""
        position = self.base.position
        half_yaw = cmath.sqrt(self.base.heading)
        pose = np.array([position.real, position.imag, _PLATE_HEIGHT_M, 0, 0, half_yaw.imag, half_yaw.real])
        return self._add_tracking_noise(pose)

    def _add_tracking_noise(self, pose: Array) -> Array:
        translation, rotation = self._tracking_rng.standard_normal((2, 3)) * _TRACKING_NOISE_STD
        return geometry.apply_local_offset(pose, translation, rotation)


def _build_human_spec(rig: Rig, forearm_poses: Array | None) -> mujoco.MjSpec:
    spec = mujoco.MjSpec()
    for side_index, palm_name in enumerate(names.PALMS):
        hand = _add_hand_body(spec, palm_name)
        add_pad_geom(hand, rig.pads[palm_name])
        if forearm_poses is not None:
            forearm_name = names.FOREARMS[side_index]
            pose = forearm_poses[side_index, _POSE_XYZW_TO_WXYZ]
            forearm = hand.add_body(name=forearm_name, pos=pose[:3], quat=pose[3:], gravcomp=1)
            add_pad_geom(forearm, rig.pads[forearm_name])
    torso = spec.worldbody.add_body(name=names.BASE_FRAME)
    chest_pad = rig.pads[names.CHEST]
    add_pad_geom(add_pad_body(torso, names.CHEST, chest_pad), chest_pad)
    configure_physics(spec)
    add_floor(spec)
    return spec


def _add_hand_body(spec: mujoco.MjSpec, name: str) -> mujoco.MjsBody:
    """Add a gravity-compensated body with three slide joints and a ball joint, all with springs."""
    hand = spec.worldbody.add_body(name=name, gravcomp=1, explicitinertial=True, ipos=[0, 0, -0.03])
    hand.mass = _HAND_MASS_KG
    hand.inertia = [_HAND_INERTIA_KG_M2] * 3
    for axis in np.eye(3):
        slide = hand.add_joint(type=mujoco.mjtJoint.mjJNT_SLIDE, axis=axis)
        slide.stiffness[0] = HAND_STIFFNESS_N_PER_M
        slide.damping[0] = _HAND_DAMPING_NS_PER_M
    wrist = hand.add_joint(type=mujoco.mjtJoint.mjJNT_BALL)
    wrist.stiffness[0] = _WRIST_STIFFNESS_NM_PER_RAD
    wrist.damping[0] = _WRIST_DAMPING_NMS_PER_RAD
    return hand
