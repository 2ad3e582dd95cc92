"""Soft objects: a MuJoCo flex whose shape is interpolated between the eight corners of its bounding box."""

import dataclasses
import itertools
from collections.abc import Callable

import mujoco
import numpy as np
from scipy.spatial import ConvexHull

from wtumi_core.errors import WtumiError
from wtumi_core.signals import Array
from wtumi_sim.conditions import Conditions
from wtumi_sim.objects import IDENTITY_QUAT_WXYZ, OBJECT_NAME, PARKED_POSITION_M, ObjectSpec, SimulatedObject
from wtumi_sim.scene import OBJECT_COLLISION_BIT, TORSIONAL_FRICTION_M

_FLEX_RADIUS_M = 0.01  # The collision surface lies this far outside the vertices.
_CONTACT_SOLREF = (-300.0, -30.0)  # A pad penetrates the surface, and so touches several points.
_CORNER_COUNT = 8
_SUPPORT_STIFFNESS_N_PER_M = np.array([0.0, 15.0, 15.0])  # The support has a spring and a damper at each corner.
_SUPPORT_DAMPING_NS_PER_M = 0.6


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False)
class Soft(ObjectSpec):
    """A convex, elastic object. It compresses, shears and twists as a whole, and soft contacts model indentation.

    Attributes:
        surface: Function that returns (n, 3) points of the surface, which encloses the origin, in m.
        young: Young's modulus, in Pa.
    """

    surface: Callable[[], Array]
    young: float

    def add_to_scene(self, spec: mujoco.MjSpec) -> None:
        """Add the flex to `spec`, as tetrahedra that share a vertex at the origin."""
        if self.partner:
            raise WtumiError(f"partner is {self.partner}, but a partner can carry only a Rigid object")
        vertices, tetrahedra = _build_tetrahedral_mesh(np.asarray(self.surface(), float))
        flex = spec.add_flex(
            name=OBJECT_NAME, dim=3, order=1, radius=_FLEX_RADIUS_M, young=self.young, poisson=0.2, damping=0.02
        )
        flex.vert = vertices.ravel()
        flex.elem = tetrahedra.ravel()
        flex.vertbody = ["world"] * len(vertices)
        flex.contype = OBJECT_COLLISION_BIT
        flex.conaffinity = 0
        flex.condim = 4
        flex.priority = 1
        flex.selfcollide = mujoco.mjtFlexSelf.mjFLEXSELF_NONE
        flex.solref = _CONTACT_SOLREF
        flex.nodebody = _add_corner_bodies(spec, vertices)
        flex.node = np.zeros(3 * _CORNER_COUNT)
        spec.option.integrator = mujoco.mjtIntegrator.mjINT_DISCRETE  # No other integrator supports elasticity.

    def create_simulated_object(
        self, chest_position: Array, model: mujoco.MjModel, data: mujoco.MjData
    ) -> SimulatedObject:
        """Create the object's handle in the compiled scene."""
        return _SimulatedSoftObject(self, chest_position, model, data)


def _build_tetrahedral_mesh(surface_points: Array) -> tuple[Array, Array]:
    """Return (n + 1, 3) vertices, the last at the origin, and the (m, 4) vertex indices of the tetrahedra."""
    distances = np.linalg.norm(surface_points, axis=1, keepdims=True)
    vertices = np.vstack([surface_points * (1 - _FLEX_RADIUS_M / distances), np.zeros(3)])
    faces = ConvexHull(vertices).simplices
    faces_outward = np.linalg.det(vertices[faces])[:, None] > 0
    faces = np.where(faces_outward, faces, faces[:, ::-1])
    return vertices, np.insert(faces, 0, len(vertices) - 1, axis=1)


def _add_corner_bodies(spec: mujoco.MjSpec, vertices: Array) -> list[str]:
    """Add a point mass at each corner of the bounding box of `vertices`, and return the bodies' names."""
    axis_bounds = zip(vertices.min(axis=0), vertices.max(axis=0), strict=True)
    body_names = []
    for index, corner in enumerate(itertools.product(*axis_bounds)):
        body = spec.worldbody.add_body(name=f"{OBJECT_NAME}{index}", pos=corner, explicitinertial=True, ipos=[0] * 3)
        body.mass = 0.05
        body.inertia = [1e-6] * 3
        for axis in np.eye(3):
            body.add_joint(type=mujoco.mjtJoint.mjJNT_SLIDE, axis=axis)
        body_names.append(body.name)
    return body_names


class _SimulatedSoftObject(SimulatedObject):
    def __init__(self, object_spec: Soft, chest_position: Array, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        super().__init__(object_spec, chest_position, model, data)
        self._corner_body_ids = model.flex_nodebodyid
        first_body = model.body(f"{OBJECT_NAME}0")
        first_joint = first_body.jntadr[0]
        first_qpos = model.jnt_qposadr[first_joint]
        joint_count = 3 * _CORNER_COUNT
        self._joint_slice = slice(first_joint, first_joint + joint_count)
        self._qpos_slice = slice(first_qpos, first_qpos + joint_count)
        self._dof_slice = slice(first_body.dofadr[0], first_body.dofadr[0] + joint_count)

        self._nominal_width = object_spec.width
        self._nominal_stiffness = model.flex_stiffness.copy()
        self._nominal_corners = model.flex_node0.copy()
        self._nominal_corners_pinv = np.linalg.pinv(self._nominal_corners.T)
        self._rest_corners = self._nominal_corners
        self._set_pose(np.array(PARKED_POSITION_M), np.array(IDENTITY_QUAT_WXYZ))
        self._move_support(np.array(PARKED_POSITION_M), np.array(IDENTITY_QUAT_WXYZ))

    def get_pose(self) -> Array:
        corners = self._nominal_corners + self._data.qpos[self._qpos_slice].reshape(_CORNER_COUNT, 3)
        center = corners.mean(axis=0)
        # The orientation is the rotation in the polar decomposition of the best-fitting linear map of the corners.
        left_vectors, _, right_vectors = np.linalg.svd((corners - center).T @ self._nominal_corners_pinv)
        quat_wxyz = np.empty(4)
        mujoco.mju_mat2Quat(quat_wxyz, (left_vectors @ right_vectors).ravel())
        return np.concatenate([center, quat_wxyz])

    def owns_geom(self, geom_id: int) -> bool:
        return geom_id < 0

    def apply_disturbances(self, conditions: Conditions, elapsed: float) -> None:
        super().apply_disturbances(conditions, elapsed)
        self._data.xfrc_applied[self._corner_body_ids, :3] = self._external_force / _CORNER_COUNT

    def _reset(self, conditions: Conditions, position: Array, heading_wxyz: Array) -> None:
        model = self._model
        model.body_mass[self._corner_body_ids] = self.mass / _CORNER_COUNT
        mujoco.mj_setConst(model, mujoco.MjData(model))
        scale = conditions.diameter / self._nominal_width
        self._rest_corners = scale * self._nominal_corners
        model.flex_node0[:] = self._rest_corners
        model.flex_stiffness[:] = scale * conditions.stiffness * self._nominal_stiffness
        model.flex_friction[0, :2] = conditions.friction, TORSIONAL_FRICTION_M
        self._set_pose(position, heading_wxyz)

    def _set_pose(self, position: Array, heading_wxyz: Array) -> None:
        self._data.qpos[self._qpos_slice] = self._compute_joint_positions(position, heading_wxyz).ravel()
        self._data.qvel[self._dof_slice] = 0
        self._data.xfrc_applied[self._corner_body_ids] = 0

    def _move_support(self, position: Array, heading_wxyz: Array) -> None:
        model = self._model
        rest_positions = self._compute_joint_positions(position, heading_wxyz)
        corner_weights = model.body_mass[self._corner_body_ids] * model.opt.gravity[2]
        rest_positions[:, 2] -= corner_weights / _SUPPORT_STIFFNESS_N_PER_M[2]
        model.qpos_spring[self._qpos_slice] = rest_positions.ravel()
        model.dof_damping[self._dof_slice] = _SUPPORT_DAMPING_NS_PER_M
        model.jnt_stiffness[self._joint_slice] = np.tile(_SUPPORT_STIFFNESS_N_PER_M, _CORNER_COUNT)

    def _disable_support(self) -> None:
        self._model.jnt_stiffness[self._joint_slice] = 0
        self._model.dof_damping[self._dof_slice] = 0

    def _compute_joint_positions(self, position: Array, heading_wxyz: Array) -> Array:
        """Return the (8, 3) joint positions that put the undeformed object at a pose in the world frame."""
        rotation = np.empty(9)
        mujoco.mju_quat2Mat(rotation, heading_wxyz)
        return np.asarray(position + self._rest_corners @ rotation.reshape(3, 3).T - self._nominal_corners)
