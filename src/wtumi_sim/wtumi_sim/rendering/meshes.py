"""Simplified meshes of the robot and of objects, and their poses. The console and the camera draw them."""

from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

import mujoco
import numpy as np
import pinocchio as pin
import trimesh

from wtumi_core import names
from wtumi_core.kinematics import build_robot_model, get_transform_pad_to_link
from wtumi_core.rig import Rig
from wtumi_core.signals import Array
from wtumi_sim.objects import ObjectSpec
from wtumi_sim.rigid import Rigid
from wtumi_sim.scene import PAD_COLOR
from wtumi_sim.soft import Soft
from wtumi_sim.truth import Truth

OBJECT_FRAME = "object"
_FACES_PER_M2 = 14_000
_MIN_FACE_COUNT = 800
_WRIST_LENGTH_M = 0.035
_PALM_MOUNT_RADIUS_M = 0.01
_STRIPE_COUNT = 8
_SECTION_COUNT = 6 * _STRIPE_COUNT  # The number of faces around a cylinder or a sphere.

_LIGHT_LINK_COLOR = (0.7, 0.7, 0.7)
_DARK_LINK_COLOR = (0.2, 0.2, 0.2)
_SOFT_OBJECT_COLOR = (0.6, 0.45, 0.75)
_STRIPE_COLOR = (0.95, 0.95, 0.95)
_MARKER_STRIPE_COLOR = (0.85, 0.15, 0.15)


class MeshPart(NamedTuple):
    """A triangle mesh of one color that is fixed in a frame.

    Attributes:
        frame: Name of a robot link, of a pad, or `OBJECT_FRAME`.
        vertices: Positions in that frame, (n, 3), in m.
        faces: Vertex indices, (m, 3).
        color: Red, green and blue, from 0 to 1.
    """

    frame: str
    vertices: Array
    faces: Array
    color: tuple[float, ...]


class RobotMeshes:
    """The visual model of the robot and the pads of `rig`.

    Attributes:
        parts: The meshes of the links and the pads.
    """

    def __init__(self, rig: Rig) -> None:
        self.parts = [*_load_link_parts(rig), *_build_pad_parts(rig)]
        self._model = build_robot_model(rig)
        self._data = self._model.createData()
        frame_names = [names.BASE_FRAME, *(part.frame for part in self.parts)]
        self._frame_ids = {name: self._model.getFrameId(name) for name in frame_names}

    def compute_frame_poses(self, joint_positions: Array) -> dict[str, pin.SE3]:
        """Return the poses of `torso_link` and the parts' frames in the pelvis's frame, at (29,) `joint_positions`."""
        pin.framesForwardKinematics(self._model, self._data, joint_positions)
        placements = self._data.oMf
        return {name: placements[frame_id].copy() for name, frame_id in self._frame_ids.items()}


def build_object_parts(object_spec: ObjectSpec) -> list[MeshPart]:
    """Build the undeformed meshes of `object_spec`, scaled to a width of 1.

    An object without a partner gets vertical stripes, which make its rotation visible.
    """
    parts = []
    for mesh, color in _build_object_meshes(object_spec):
        mesh.apply_scale(1 / object_spec.width)
        part = _make_part(OBJECT_FRAME, mesh, color)
        if object_spec.partner:
            parts.append(part)
        else:
            parts.extend(_split_into_stripes(part, mesh.triangles_center))
    return parts


def compute_object_pose_in_torso(truth: Truth) -> pin.SE3:
    """Return the pose of `OBJECT_FRAME` in `torso_link`. The object's parts must be scaled by `truth.diameter`."""
    torso_in_world = pin.Quaternion(*truth.torso_quat_wxyz).normalized()
    object_in_world = pin.Quaternion(*truth.pose_in_world[3:]).normalized()
    return pin.SE3((torso_in_world.inverse() * object_in_world).matrix(), np.array(truth.centre))


def _make_part(frame: str, mesh: trimesh.Trimesh, color: tuple[float, ...]) -> MeshPart:
    return MeshPart(frame, np.asarray(mesh.vertices, np.float32), np.asarray(mesh.faces), color)


def _load_link_parts(rig: Rig) -> Iterator[MeshPart]:
    # Pinocchio's reader would take seconds to prepare the meshes for collision checking, so this reads the URDF
    # directly. Every mesh in it is given in its link's frame.
    package_root = rig.urdf_path.parents[4]
    for link in ElementTree.parse(rig.urdf_path).iterfind("link"):
        link_name = link.attrib["name"]
        mesh_element = link.find("visual/geometry/mesh")
        if mesh_element is None or "hand" in link_name:  # The palm pads replace the hands.
            continue
        mesh = trimesh.load_mesh(package_root / mesh_element.attrib["filename"].removeprefix("package://"))
        max_face_count = max(round(mesh.area * _FACES_PER_M2), _MIN_FACE_COUNT)
        if len(mesh.faces) > max_face_count:
            mesh = mesh.simplify_quadric_decimation(face_count=max_face_count)
        is_dark = link.find("visual/material[@name='dark']") is not None
        yield _make_part(link_name, mesh, _DARK_LINK_COLOR if is_dark else _LIGHT_LINK_COLOR)


def _build_pad_parts(rig: Rig) -> Iterator[MeshPart]:
    for name, pad in rig.pads.items():
        thickness = pad.size[2]
        yield _make_part(name, trimesh.creation.box(pad.size).apply_translation([0, 0, -thickness / 2]), PAD_COLOR)
        if name in names.PALMS:
            pad_back_in_link = get_transform_pad_to_link(pad).act(np.array([0, 0, -thickness]))
            segment = [[_WRIST_LENGTH_M, 0, 0], pad_back_in_link]
            mount = trimesh.creation.cylinder(_PALM_MOUNT_RADIUS_M, segment=segment, sections=12)
            yield _make_part(pad.link, mount, _DARK_LINK_COLOR)


def _split_into_stripes(part: MeshPart, face_centers: Array) -> Iterator[MeshPart]:
    """Split `part` by azimuth into stripes of alternating color, of which the first has the marker color."""
    azimuths = np.arctan2(face_centers[:, 1], face_centers[:, 0])
    stripe_indices = np.floor(azimuths / (2 * np.pi) * _STRIPE_COUNT) % _STRIPE_COUNT
    is_marker = stripe_indices == 0
    is_odd = stripe_indices % 2 == 1
    for face_mask, color in (
        (~is_odd & ~is_marker, part.color),
        (is_odd, _STRIPE_COLOR),
        (is_marker, _MARKER_STRIPE_COLOR),
    ):
        if face_mask.any():
            yield part._replace(faces=part.faces[face_mask], color=color)


def _build_object_meshes(object_spec: ObjectSpec) -> Iterator[tuple[trimesh.Trimesh, tuple[float, ...]]]:
    """Yield each visible mesh of the object at its nominal size, and its color."""
    if isinstance(object_spec, Soft):
        yield trimesh.convex.convex_hull(object_spec.surface()).subdivide().subdivide(), _SOFT_OBJECT_COLOR
    elif isinstance(object_spec, Rigid):
        spec = mujoco.MjSpec()
        object_spec.build(spec.worldbody.add_body())
        model = spec.compile()
        for geom in map(model.geom, range(model.ngeom)):
            if geom.rgba[3]:
                geom_pose = pin.SE3(pin.Quaternion(*geom.quat.tolist()).matrix(), geom.pos)
                mesh = _build_primitive_mesh(geom.type[0], geom.size).apply_transform(geom_pose.np)
                yield mesh, tuple(geom.rgba[:3])


def _build_primitive_mesh(geom_type: int, size: Array) -> trimesh.Trimesh:
    """Build the mesh of a MuJoCo geom, whose `size` has radii and half lengths."""
    match mujoco.mjtGeom(geom_type):
        case mujoco.mjtGeom.mjGEOM_BOX:
            return trimesh.creation.box(2 * size)
        case mujoco.mjtGeom.mjGEOM_CYLINDER:
            return trimesh.creation.cylinder(size[0], 2 * size[1], sections=_SECTION_COUNT)
        case mujoco.mjtGeom.mjGEOM_CAPSULE:
            return trimesh.creation.capsule(2 * size[1], size[0], count=[12, 12])
    polar_angles = np.linspace(0, np.pi, _SECTION_COUNT // 2 + 1)
    meridian = np.column_stack([np.sin(polar_angles), -np.cos(polar_angles)])
    sphere = trimesh.creation.revolve(meridian, sections=_SECTION_COUNT)
    is_ellipsoid = size[1] != 0
    return sphere.apply_scale(size if is_ellipsoid else size[0])
