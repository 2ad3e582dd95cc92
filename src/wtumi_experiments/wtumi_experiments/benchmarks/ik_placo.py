"""A script that solves an inverse kinematics problem with placo, in an interpreter that has no wtumi package.

It reads the problem that `ik_peers.follow_path_with_placo` writes to stdin, and prints the result as JSON.
"""

import json
import sys
import time
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pinocchio as pin
import placo


def build_arm_urdf(problem: dict[str, Any]) -> str:
    """Return the URDF of `problem` without geometry, with only the arm joints movable, and with a link at each palm."""
    robot = ElementTree.parse(problem["urdf"]).getroot()
    for link in robot.findall("link"):
        link[:] = link.findall("inertial")
    for joint in robot.findall("joint"):
        if joint.get("name") not in problem["joints"]:
            joint.set("type", "fixed")
    for name, (parent_link, placement) in problem["palms"].items():
        matrix = np.array(placement)
        xyz = " ".join(map(str, matrix[:3, 3]))
        rpy = " ".join(map(str, pin.rpy.matrixToRpy(matrix[:3, :3])))
        ElementTree.SubElement(robot, "link", name=name)
        mount = ElementTree.SubElement(robot, "joint", name=f"{name}_mount", type="fixed")
        ElementTree.SubElement(mount, "parent", link=parent_link)
        ElementTree.SubElement(mount, "child", link=name)
        ElementTree.SubElement(mount, "origin", xyz=xyz, rpy=rpy)
    return ElementTree.tostring(robot, "unicode")


def follow_path(problem: dict[str, Any]) -> tuple[float, list[list[float]]]:
    """Track the path of `problem`, and return the CPU time in s and the joint positions of each step."""
    robot = placo.RobotWrapper(problem["urdf"], placo.Flags.ignore_collisions, build_arm_urdf(problem))
    for name, position in zip(problem["joints"], problem["initial_q"], strict=True):
        robot.set_joint(name, position)
        robot.set_velocity_limit(name, problem["max_joint_speed"])
    robot.update_kinematics()

    solver = placo.KinematicsSolver(robot)
    solver.dt = problem["dt"]
    solver.mask_fbase(True)
    solver.enable_velocity_limits(True)
    palm_tasks = [solver.add_frame_task(name, np.eye(4)) for name in problem["palms"]]
    for name, task in zip(problem["palms"], palm_tasks, strict=True):
        task.configure(name, "soft", 1.0, problem["orientation_weight"])
    posture_task = solver.add_joints_task()
    posture_task.set_joints(dict(zip(problem["joints"], problem["posture"], strict=True)))
    posture_task.configure("posture", "soft", problem["posture_weight"])
    solver.add_regularization_task(problem["damping"])

    path_in_world = robot.get_T_world_frame(problem["base_frame"]) @ np.array(problem["path"])
    configurations = []
    start_time = time.process_time()
    for targets in path_in_world:
        palm_tasks[0].T_world_frame, palm_tasks[1].T_world_frame = targets
        solver.solve(True)
        robot.update_kinematics()
        configurations.append(robot.state.q.copy())
    time_s = time.process_time() - start_time
    joint_indices = [robot.get_joint_offset(name) for name in problem["joints"]]
    return time_s, np.array(configurations)[:, joint_indices].tolist()


if __name__ == "__main__":
    print(json.dumps(follow_path(json.load(sys.stdin))))
