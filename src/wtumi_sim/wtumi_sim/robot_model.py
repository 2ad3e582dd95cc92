"""The MuJoCo model of the G1 and its pads, with a fixed or a free-standing base."""

import mujoco

from wtumi_core import names
from wtumi_core.rig import Rig
from wtumi_sim.scene import OBJECT_COLLISION_BIT, add_floor, add_pad_body, add_pad_geom, configure_physics

HOIST_EQUALITY_NAME = "hoist"
_JOINT_ARMATURE_KG_M2 = 0.01
_JOINT_FRICTION_NM = 0.1

# An arm collides with the body, which includes the chest plate, and with the other arm. The object collides with all.
_BODY_COLLISION_BIT = 1
_LEFT_ARM_COLLISION_BIT = 2
_RIGHT_ARM_COLLISION_BIT = 4


def get_actuated_joints(free_standing: bool) -> tuple[str, ...]:
    """Return the joint names in the order of the actuators. Only a `free_standing` robot has leg joints."""
    return names.JOINTS if free_standing else (*names.WAIST_JOINTS, *names.ARM_JOINTS)


def build_robot_spec(rig: Rig, free_standing: bool = False) -> mujoco.MjSpec:
    """Build an uncompiled scene of the robot on a floor.

    Args:
        rig: The robot variant and its pads.
        free_standing: If true, the pelvis has a free joint and the weld `HOIST_EQUALITY_NAME` that can hold it.
            Otherwise the pelvis and the legs are fixed.

    Returns:
        The scene, in which each motor is a PD actuator with the name of its joint.
    """
    spec = mujoco.MjSpec.from_string(rig.read_urdf())
    spec.compiler.fusestatic = False
    spec.strippath = False

    floor_collision_mask = OBJECT_COLLISION_BIT
    if free_standing:
        floor_collision_mask |= _BODY_COLLISION_BIT
        spec.body("pelvis").add_freejoint(name="pelvis")
        spec.add_equality(
            name=HOIST_EQUALITY_NAME, type=mujoco.mjtEq.mjEQ_WELD, objtype=mujoco.mjtObj.mjOBJ_BODY, name1="pelvis"
        )
    else:
        for name in names.LEG_JOINTS:
            spec.delete(spec.joint(name))

    for name in get_actuated_joints(free_standing):
        joint = spec.joint(name)
        joint.armature = _JOINT_ARMATURE_KG_M2
        joint.frictionloss = _JOINT_FRICTION_NM
        actuator = spec.add_actuator(name=name, target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        actuator.biastype = mujoco.mjtBias.mjBIAS_AFFINE

    # The URDF's hands have no collision geometry. The palm pads replace them.
    for geom in spec.geoms:
        _set_collision_masks(geom, geom.parent.name)
    for name, pad in rig.pads.items():
        pad_body = add_pad_body(spec.body(pad.link), name, pad)
        _set_collision_masks(add_pad_geom(pad_body, pad), pad.link)
    configure_physics(spec)
    add_floor(spec, floor_collision_mask)
    return spec


def _set_collision_masks(geom: mujoco.MjsGeom, link_name: str) -> None:
    if "shoulder_pitch" in link_name or "shoulder_roll" in link_name:  # These lie inside the torso's convex hull.
        geom.contype = 0
        geom.conaffinity = OBJECT_COLLISION_BIT
    elif any(segment in link_name for segment in ("shoulder", "elbow", "wrist")):
        is_left = link_name.startswith("left")
        other_arm_bit = _RIGHT_ARM_COLLISION_BIT if is_left else _LEFT_ARM_COLLISION_BIT
        geom.contype = _LEFT_ARM_COLLISION_BIT if is_left else _RIGHT_ARM_COLLISION_BIT
        geom.conaffinity = _BODY_COLLISION_BIT | other_arm_bit | OBJECT_COLLISION_BIT
    else:
        geom.contype = _BODY_COLLISION_BIT
        geom.conaffinity = OBJECT_COLLISION_BIT
