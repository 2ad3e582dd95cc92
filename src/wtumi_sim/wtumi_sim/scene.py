"""The parts of a MuJoCo scene that the robot and the human simulation share: physics options, floor and pads."""

import mujoco
import numpy as np
import pinocchio as pin

from wtumi_core.kinematics import get_transform_pad_to_link
from wtumi_core.rig import Pad

TIMESTEP_S = 0.002
OBJECT_COLLISION_BIT = 8  # The `contype` of the manipulated object.
TORSIONAL_FRICTION_M = 0.02  # The coefficient for contacts with the manipulated object.
FLOOR_HEIGHT_M = -0.793  # The height relative to the pelvis, with straight legs.
PAD_COLOR = (0.95, 0.55, 0.15)


def configure_physics(spec: mujoco.MjSpec) -> None:
    """Set the time step, the integrator and the contact model of `spec`."""
    spec.option.timestep = TIMESTEP_S
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    # With MuJoCo's default cone and impedance ratio, a squeezed object creeps out of the grip.
    spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    spec.option.impratio = 10


def add_floor(spec: mujoco.MjSpec, collision_mask: int = OBJECT_COLLISION_BIT) -> None:
    """Add a floor to `spec` that collides only with geoms whose `contype` matches `collision_mask`."""
    floor = spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[3, 3, 0.1], pos=[0, 0, FLOOR_HEIGHT_M])
    floor.contype = 0
    floor.conaffinity = collision_mask


def add_pad_body(link: mujoco.MjsBody, name: str, pad: Pad) -> mujoco.MjsBody:
    """Add an empty body called `name` to `link`, at the frame of `pad`, and return it."""
    x, y, z, qx, qy, qz, qw = pin.SE3ToXYZQUAT(get_transform_pad_to_link(pad))
    return link.add_body(name=name, pos=[x, y, z], quat=[qw, qx, qy, qz])


def add_pad_geom(body: mujoco.MjsBody, pad: Pad) -> mujoco.MjsGeom:
    """Add the box of `pad` to `body`, and return it.

    The box has the body's name, its face lies at the body's origin, and it collides with the manipulated object.
    """
    half_size = np.array(pad.size) / 2
    box = body.add_geom(
        name=body.name, type=mujoco.mjtGeom.mjGEOM_BOX, size=half_size, pos=[0, 0, -half_size[2]], mass=pad.mass
    )
    box.rgba = [*PAD_COLOR, 1]
    box.contype = 0
    box.conaffinity = OBJECT_COLLISION_BIT
    return box
