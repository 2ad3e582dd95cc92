"""The 3-D view of the robot, the object, and the palms' targets and planned paths."""

import numpy as np
import pinocchio as pin
import viser

from wtumi_core import names
from wtumi_core.kinematics import get_transform_pad_to_link
from wtumi_core.rig import Rig
from wtumi_core.signals import Array
from wtumi_data.bag.snapshot import TopicSnapshot
from wtumi_sim.objects import ObjectSpec
from wtumi_sim.rendering.camera import get_viewpoint
from wtumi_sim.rendering.meshes import MeshPart, RobotMeshes, build_object_parts, compute_object_pose_in_torso
from wtumi_sim.scene import FLOOR_HEIGHT_M
from wtumi_sim.truth import Truth

TORSO_NODE = "/torso"  # the scene node whose children have their poses in `torso_link`
SIDE_COLORS = {"left": (0, 114, 178), "right": (204, 60, 140)}
_OBJECT_OPACITY = 0.55  # the palms' targets lie inside a grasped object
_VIEW_DISTANCE_SCALE = 1.15  # relative to the simulator's camera, since the side panels cover part of the view
_FIELD_OF_VIEW_RAD = 0.9
_TARGET_THICKNESS_M = 0.002


def set_node_pose(node: viser.SceneNodeHandle, pose: pin.SE3 | Array | None) -> None:
    """Show `node` at `pose` in its parent's frame, or hide it for None. An array is (x, y, z, qx, qy, qz, qw)."""
    node.visible = pose is not None
    if pose is not None:
        values = pose if isinstance(pose, np.ndarray) else pin.SE3ToXYZQUAT(pose)
        node.position = values[:3]
        node.wxyz = np.roll(values[3:], 1)


class Scene:
    """Draws a `TopicSnapshot`, with the pelvis fixed at the origin. In human mode, it shows only the pads."""

    def __init__(self, server: viser.ViserServer, rig: Rig) -> None:
        self._server = server
        self._robot_meshes = RobotMeshes(rig)
        self._transform_chest_to_torso = get_transform_pad_to_link(rig.pads[names.CHEST])
        self._upright_torso_pose = self._robot_meshes.compute_frame_poses(np.zeros(len(names.JOINTS)))[names.BASE_FRAME]
        self._add_environment()

        scene = server.scene
        self._torso_node = scene.add_frame(TORSO_NODE, show_axes=False)
        self._link_nodes = [
            (part.frame, self._add_mesh(f"/part{index}", part)) for index, part in enumerate(self._robot_meshes.parts)
        ]
        self._object_node = scene.add_frame(f"{TORSO_NODE}/object", show_axes=False, visible=False)
        self._object_spec: ObjectSpec | None = None
        self._object_mesh_nodes: list[viser.MeshHandle] = []
        self._target_nodes = []
        self._path_nodes = []
        for side, color in SIDE_COLORS.items():
            dimensions = np.append(rig.pads[f"{side}_palm"].size[:2], _TARGET_THICKNESS_M)
            self._target_nodes.append(scene.add_box(f"{TORSO_NODE}/{side}_target", color, dimensions, wireframe=True))
            self._path_nodes.append(
                scene.add_line_segments(f"{TORSO_NODE}/{side}_path", np.zeros((1, 2, 3)), color, thickness=0.016)
            )
        self.set_object(None)

    def set_object(self, object_spec: ObjectSpec | None) -> None:
        """Draw the pose on `sim/truth` as `object_spec`, and aim the initial camera of new browsers at it."""
        if object_spec is not self._object_spec:
            for mesh_node in self._object_mesh_nodes:
                mesh_node.remove()
            self._object_spec = object_spec
            parts = build_object_parts(object_spec) if object_spec else []
            self._object_mesh_nodes = [
                self._add_mesh(f"{TORSO_NODE}/object/{index}", part, _OBJECT_OPACITY)
                for index, part in enumerate(parts)
            ]
        camera_position, look_at = get_viewpoint(object_spec)
        camera = self._server.initial_camera
        camera.position = look_at + _VIEW_DISTANCE_SCALE * (camera_position - look_at)
        camera.look_at = look_at

    def update(self, snapshot: TopicSnapshot) -> None:
        """Show the state in `snapshot`, and hide whatever it has no recent message for."""
        self._update_robot(snapshot)
        self._update_object(snapshot)
        self._update_targets(snapshot)

    def _add_environment(self) -> None:
        scene = self._server.scene
        self._server.initial_camera.fov = _FIELD_OF_VIEW_RAD
        # An environment map and shadows would be most of a software renderer's work.
        scene.configure_environment_map(None)
        scene.configure_default_lights(cast_shadow=False)
        scene.add_light_hemisphere("/sky", intensity=1.6, position=(1, 0, 2), ground_color=(130, 130, 130))
        scene.add_grid("/floor", width=4, height=4, position=(0, 0, FLOOR_HEIGHT_M), shadow_opacity=0)

    def _add_mesh(self, name: str, part: MeshPart, opacity: float | None = None) -> viser.MeshHandle:
        red, green, blue = map(float, part.color)
        return self._server.scene.add_mesh_simple(
            name,
            part.vertices,
            part.faces,
            color=(red, green, blue),
            opacity=opacity,
            flat_shading=True,
            cast_shadow=False,
            receive_shadow=False,
        )

    def _update_robot(self, snapshot: TopicSnapshot) -> None:
        joint_positions = snapshot.get_joint_positions()
        if joint_positions is not None:
            frame_poses = self._robot_meshes.compute_frame_poses(joint_positions)
        else:
            frame_poses = self._compute_worn_pad_poses(snapshot)
        set_node_pose(self._torso_node, frame_poses.get(names.BASE_FRAME, self._upright_torso_pose))
        for frame_name, link_node in self._link_nodes:
            set_node_pose(link_node, frame_poses.get(frame_name))

    def _compute_worn_pad_poses(self, snapshot: TopicSnapshot) -> dict[str, pin.SE3]:
        """Compute the poses of a person's chest and palm pads in the scene, for an upright torso."""
        poses_in_torso = {names.CHEST: self._transform_chest_to_torso}
        for pad_name, pose in zip(names.PALMS, snapshot.get_hand_poses(names.MEASURED_POSE_TOPIC), strict=True):
            if pose is not None:
                poses_in_torso[pad_name] = pin.XYZQUATToSE3(pose)
        return {pad_name: self._upright_torso_pose * pose for pad_name, pose in poses_in_torso.items()}

    def _update_object(self, snapshot: TopicSnapshot) -> None:
        truth = snapshot.get_ground_truth(Truth)
        if truth is None:
            set_node_pose(self._object_node, None)
            return
        set_node_pose(self._object_node, compute_object_pose_in_torso(truth))
        for mesh_node in self._object_mesh_nodes:
            mesh_node.scale = truth.diameter

    def _update_targets(self, snapshot: TopicSnapshot) -> None:
        """Show each palm's planned path and its end, or its current target if there is no plan."""
        plan = snapshot.get_plan()
        target_poses = snapshot.get_hand_poses(names.TARGET_POSE_TOPIC)
        for side_index, (target_pose, path_node) in enumerate(zip(target_poses, self._path_nodes, strict=True)):
            set_node_pose(self._target_nodes[side_index], plan.poses[-1, side_index] if plan else target_pose)
            path_node.visible = plan is not None and len(plan.poses) > 1
            if plan and path_node.visible:
                points = plan.poses[:, side_index, :3].astype(np.float32)
                path_node.points = np.stack([points[:-1], points[1:]], axis=1)
