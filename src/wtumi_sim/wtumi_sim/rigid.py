"""Rigid objects, made of MuJoCo's primitive shapes."""

import dataclasses
import math
from collections.abc import Callable, Sequence

import mujoco
import numpy as np

from wtumi_core.errors import WtumiError
from wtumi_core.signals import Array
from wtumi_sim.conditions import LEAK_DURATION_S, Conditions, Variation
from wtumi_sim.objects import OBJECT_NAME, PARKED_POSITION_M, ObjectSpec, SimulatedObject
from wtumi_sim.partner import add_partner
from wtumi_sim.scene import OBJECT_COLLISION_BIT, TORSIONAL_FRICTION_M

_SUPPORT_NAME = "support"  # The name of the support's body, joint, site and equality constraint.
# The support presses a partner's load against the chest, because a grip on its sides would not pull it there.
_SEATING_FORCE_N = 2.0
_BEAD_SPACING_M = 0.02
_BEAD_SOLREF = (-100.0, -30.0)  # A palm penetrates by a few millimeters.
# No geom has this bit in its `conaffinity`. With a `contype` of 0, the robot's compiler would discard the geom.
_VISUAL_ONLY_COLLISION_BIT = 16
_BALL_DIAMETER_M = 0.35


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False)
class Rigid(ObjectSpec):
    """A rigid object. A trial scales all its geoms uniformly, and sets their mass and friction.

    Attributes:
        build: Function that adds the object's primitive geoms to a body. A geom with `contype=0` does not collide.
        lean: Angle by which the support tilts the object's top away from the chest, in degrees.
        hollow_ball: If true, the object has the inertia of a spherical shell, and can rotate in its support.
    """

    build: Callable[[mujoco.MjsBody], object]
    lean: float = 0.0
    hollow_ball: bool = False

    def add_to_scene(self, spec: mujoco.MjSpec) -> None:
        """Add the object's body, its support and any partner to `spec`."""
        body = spec.worldbody.add_body(name=OBJECT_NAME, pos=PARKED_POSITION_M, quat=_make_pitch_quat_wxyz(self.lean))
        body.add_freejoint(name=OBJECT_NAME)
        self.build(body)
        for geom in body.geoms:
            if geom.type == mujoco.mjtGeom.mjGEOM_MESH:
                raise WtumiError("build added a mesh geom; use primitive shapes, which can be scaled")
            geom.contype = OBJECT_COLLISION_BIT if geom.contype else _VISUAL_ONLY_COLLISION_BIT
            geom.conaffinity = 0
            geom.condim = 4
            geom.priority = 1
        self._add_support(spec, body)
        if self.partner:
            add_partner(spec, body, self.partner)

    def create_simulated_object(
        self, chest_position: Array, model: mujoco.MjModel, data: mujoco.MjData
    ) -> SimulatedObject:
        """Create the object's handle in the compiled scene."""
        return _SimulatedRigidObject(self, chest_position, model, data)

    def _add_support(self, spec: mujoco.MjSpec, object_body: mujoco.MjsBody) -> None:
        """Add a body that slides along x, and attach `object_body` to it."""
        support = spec.worldbody.add_body(
            name=_SUPPORT_NAME, pos=PARKED_POSITION_M, explicitinertial=True, ipos=[0] * 3, mass=0.1, inertia=[1e-3] * 3
        )
        support.add_joint(name=_SUPPORT_NAME, type=mujoco.mjtJoint.mjJNT_SLIDE, axis=[1, 0, 0], damping=[5.0, 0, 0])
        object_body.add_site(name=OBJECT_NAME)
        support.add_site(name=_SUPPORT_NAME, quat=_make_pitch_quat_wxyz(self.lean))
        spec.add_equality(
            name=_SUPPORT_NAME,
            type=mujoco.mjtEq.mjEQ_CONNECT if self.hollow_ball else mujoco.mjtEq.mjEQ_WELD,
            objtype=mujoco.mjtObj.mjOBJ_SITE,
            name1=OBJECT_NAME,
            name2=_SUPPORT_NAME,
        )


def add_beads(body: mujoco.MjsBody, start: Sequence[float], end: Sequence[float]) -> None:
    """Add a row of invisible, massless spheres whose envelope is a cylinder or a cone, for pads to press on.

    MuJoCo creates contacts with a straight edge only at its ends, which lie outside the taxel grid. A row of slightly
    soft spheres loads the whole line, as a pad's gel would.

    Args:
        body: The object's body.
        start: The first sphere's x, y, z and radius in the body's frame, in m.
        end: The last sphere's x, y, z and radius, in m.
    """
    bead_count = 1 + math.ceil(math.dist(start[:3], end[:3]) / _BEAD_SPACING_M)
    for *center, radius in np.linspace(start, end, bead_count):
        body.add_geom(pos=center, size=[radius, 0, 0], rgba=[0] * 4, density=0, solref=_BEAD_SOLREF)


def _make_pitch_quat_wxyz(pitch_deg: float) -> Array:
    half_angle = math.radians(pitch_deg) / 2
    return np.array([math.cos(half_angle), 0, math.sin(half_angle), 0])


class _SimulatedRigidObject(SimulatedObject):
    def __init__(self, object_spec: Rigid, chest_position: Array, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        super().__init__(object_spec, chest_position, model, data)
        self._object_spec = object_spec
        self._body = model.body(OBJECT_NAME)
        self._free_joint = data.joint(OBJECT_NAME)
        self._applied_force = data.body(OBJECT_NAME).xfrc_applied[:3]
        self._support_joint = data.joint(_SUPPORT_NAME)
        self._support_equality_id = model.equality(_SUPPORT_NAME).id

        body_id = self._body.id
        first_geom = model.body_geomadr[body_id]
        self._geom_ids = range(first_geom, first_geom + model.body_geomnum[body_id])
        geom_slice = slice(self._geom_ids.start, self._geom_ids.stop)
        self._friction = model.geom_friction[geom_slice]

        # These views cover every length in the model that scales with the object.
        first_bvh_node = model.body_bvhadr[body_id]
        length_views = [
            model.geom_size[geom_slice],
            model.geom_pos[geom_slice],
            model.geom_rbound[geom_slice],
            model.geom_aabb[geom_slice],
            model.bvh_aabb[first_bvh_node : first_bvh_node + model.body_bvhnum[body_id]],
            self._body.ipos,
        ]
        self._scalable_lengths = [(view, view / object_spec.width) for view in length_views]

        # The principal moments of inertia, divided by mass * radius ** 2.
        solid_inertia_factors = self._body.inertia / (self._body.mass * (object_spec.width / 2) ** 2)
        self._inertia_factors = np.full(3, 2 / 3) if object_spec.hollow_ball else solid_inertia_factors

    def get_pose(self) -> Array:
        return np.asarray(self._free_joint.qpos)

    def owns_geom(self, geom_id: int) -> bool:
        return geom_id in self._geom_ids

    def get_carried_mass(self) -> float:
        partner_distance = self._object_spec.partner
        if not partner_distance:
            return self.mass
        return self.mass * (1 - self._body.ipos[0] / partner_distance)

    def apply_disturbances(self, conditions: Conditions, elapsed: float) -> None:
        super().apply_disturbances(conditions, elapsed)
        self._applied_force[:] = self._external_force
        if conditions.leak:
            self._set_diameter(conditions.diameter - conditions.leak * min(elapsed / LEAK_DURATION_S, 1))

    def _set_diameter(self, diameter: float) -> None:
        self.diameter = diameter
        for view, length_per_width in self._scalable_lengths:
            view[:] = diameter * length_per_width

    def _reset(self, conditions: Conditions, position: Array, heading_wxyz: Array) -> None:
        self._set_diameter(conditions.diameter)
        self._friction[:, :2] = conditions.friction, TORSIONAL_FRICTION_M
        self._body.mass = self.mass
        self._body.inertia = self._inertia_factors * self.mass * (self.diameter / 2) ** 2
        mujoco.mj_setConst(self._model, mujoco.MjData(self._model))

        self._free_joint.qpos[:3] = position
        mujoco.mju_mulQuat(self._free_joint.qpos[3:], heading_wxyz, _make_pitch_quat_wxyz(self._object_spec.lean))
        self._free_joint.qvel = 0
        self._applied_force[:] = 0

        self._support_joint.qpos = 0
        self._support_joint.qvel = 0
        self._support_joint.qfrc_applied = -_SEATING_FORCE_N if self._object_spec.partner else 0
        self._data.eq_active[self._support_equality_id] = True

    def _move_support(self, position: Array, heading_wxyz: Array) -> None:
        support = self._model.body(_SUPPORT_NAME)
        support.pos = position
        support.quat = heading_wxyz

    def _disable_support(self) -> None:
        self._data.eq_active[self._support_equality_id] = False
        self._support_joint.qfrc_applied = 0


def _build_ball(body: mujoco.MjsBody) -> None:
    body.add_geom(size=[_BALL_DIAMETER_M / 2, 0, 0], rgba=[0.2, 0.45, 0.85, 1])


BALL = Rigid(
    width=_BALL_DIAMETER_M,
    build=_build_ball,
    hollow_ball=True,
    plain=Variation(size=0.05, mass=(0.25, 0.45)),
    hard=Variation(size=0.15, mass=(0.2, 0.6), leak=0.02, shove=(3, 6)),
)
