"""A software camera that renders the robot and its object without a display, a GPU or OpenGL."""

import numpy as np
import pinocchio as pin
from PIL import Image

from wtumi_core import names
from wtumi_core.rig import Rig
from wtumi_core.signals import Array
from wtumi_sim.objects import ObjectSpec
from wtumi_sim.rendering.meshes import OBJECT_FRAME, RobotMeshes, build_object_parts, compute_object_pose_in_torso
from wtumi_sim.rendering.rasterizer import rasterize_triangles
from wtumi_sim.truth import Truth

_FRONT_VIEWPOINT = np.array([[1.2, 0.3, 0.85], [0.13, 0.0, 0.2]])
_SIDE_VIEWPOINT = np.array([[1.7, 2.0, 1.0], [0.45, 0.0, -0.1]])
_TAN_HALF_FIELD_OF_VIEW = 0.32
_NEAR_PLANE_M = 0.1
_LIGHT_DIRECTION_IN_PELVIS = np.array([0.6, 0.3, 0.74], np.float32)
_AMBIENT_INTENSITY = 0.5
_DIFFUSE_INTENSITY = 0.6
_BACKGROUND_COLOR = (255, 255, 255)
_SUPERSAMPLING_FACTOR = 2


def get_viewpoint(object_spec: ObjectSpec | None) -> Array:
    """Choose a view of the chest, or a side view if `object_spec` is carried with a partner.

    Returns:
        The camera's position and the point that it looks at, (2, 3), in the pelvis's frame, in m.
    """
    return _SIDE_VIEWPOINT if object_spec and object_spec.partner else _FRONT_VIEWPOINT


class Camera:
    """A pinhole camera that is fixed in the pelvis's frame.

    Args:
        rig: The robot and its pads.
        object_spec: The object to draw.
        size: Width and height of the images, in pixels.
    """

    def __init__(self, rig: Rig, object_spec: ObjectSpec, size: int = 260) -> None:
        self._robot_meshes = RobotMeshes(rig)
        self._buffer_size = _SUPERSAMPLING_FACTOR * size
        self._parts = [*self._robot_meshes.parts, *build_object_parts(object_spec)]

        vertex_offsets = np.cumsum([0, *(len(part.vertices) for part in self._parts[:-1])])
        self._faces = np.concatenate(
            [part.faces + offset for part, offset in zip(self._parts, vertex_offsets, strict=True)]
        )
        face_counts = [len(part.faces) for part in self._parts]
        self._face_colors = 255 * np.repeat([part.color for part in self._parts], face_counts, axis=0)

        # The camera's frame has x to the right, y down and z forward.
        position, look_at = get_viewpoint(object_spec)
        forward = _normalize_vectors(look_at - position)
        right = _normalize_vectors(np.cross(forward, [0, 0, 1]))
        down = np.cross(forward, right)
        self._transform_pelvis_to_camera = pin.SE3(np.column_stack([right, down, forward]), position).inverse()

    def render(self, joint_positions: Array, truth: Truth) -> Image.Image:
        """Render the robot at the (29,) `joint_positions` and the object of `truth`, as an RGB image on white."""
        triangles = self._compute_vertices(joint_positions, truth).take(self._faces, axis=0)
        normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
        is_front_facing = np.einsum("ij,ij->i", normals, triangles[:, 0]) < 0
        visible_indices = np.flatnonzero(is_front_facing & (triangles[:, 0, 2] > 2 * _NEAR_PLANE_M))

        nearest_indices = rasterize_triangles(self._project_triangles(triangles[visible_indices]), self._buffer_size)
        colors = self._shade_faces(self._face_colors[visible_indices], normals[visible_indices])
        palette = np.vstack([colors, _BACKGROUND_COLOR]).astype(np.uint8)  # The index -1 selects the background.
        return Image.fromarray(palette.take(nearest_indices, axis=0)).reduce(_SUPERSAMPLING_FACTOR)

    def _compute_vertices(self, joint_positions: Array, truth: Truth) -> Array:
        """Return the (n, 3) vertices of all parts in the camera's frame."""
        frame_poses = self._robot_meshes.compute_frame_poses(joint_positions)
        frame_poses[OBJECT_FRAME] = frame_poses[names.BASE_FRAME] * compute_object_pose_in_torso(truth)
        vertices = []
        for part in self._parts:
            part_in_camera = self._transform_pelvis_to_camera * frame_poses[part.frame]
            scale = truth.diameter if part.frame == OBJECT_FRAME else 1
            vertices.append(part.vertices @ (scale * part_in_camera.rotation.T) + part_in_camera.translation)
        return np.concatenate(vertices, dtype=np.float32)

    def _project_triangles(self, triangles: Array) -> Array:
        """Convert (n, 3, 3) `triangles` from the camera's frame to pixel coordinates and inverse depth."""
        depths = np.maximum(triangles[..., 2:], _NEAR_PLANE_M)
        pixels = self._buffer_size / 2 * (1 + triangles[..., :2] / (_TAN_HALF_FIELD_OF_VIEW * depths))
        return np.concatenate([pixels, _NEAR_PLANE_M / depths], axis=2)

    def _shade_faces(self, colors: Array, normals: Array) -> Array:
        light_direction = self._transform_pelvis_to_camera.rotation @ _LIGHT_DIRECTION_IN_PELVIS
        diffuse = np.clip(_normalize_vectors(normals) @ light_direction, 0, 1)
        intensity = _AMBIENT_INTENSITY + _DIFFUSE_INTENSITY * diffuse
        return np.minimum(colors * intensity[:, None], 255)


def _normalize_vectors(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))
