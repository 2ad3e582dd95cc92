"""wtumi's inverse kinematics problem in pink, mink and placo, each set up as its documentation recommends."""

import json
import os
import subprocess
from collections.abc import Callable
from pathlib import Path

import mink
import mujoco
import numpy as np
import pink
import pinocchio as pin

from wtumi_core import names
from wtumi_core.errors import WtumiError
from wtumi_core.kinematics import OPEN_POSTURE, ArmKinematics, get_transform_pad_to_link
from wtumi_core.rig import Rig
from wtumi_core.signals import Array
from wtumi_joint.ik import POSTURE_RATE, POSTURE_WEIGHTS, ROTATION_WEIGHT
from wtumi_joint.settings import JointSettings
from wtumi_sim.robot_model import build_robot_spec

# The arguments are the (14,) joint positions, the (2, 7) palm targets and the time step in s.
# The result is the next joint positions.
IkStep = Callable[[Array, Array, float], Array]
_FRAME_TASK_OPTIONS = {"position_cost": 1.0, "orientation_cost": ROTATION_WEIGHT, "lm_damping": 1.0}
_FOREARM_BODIES = ("{}_elbow_link", "{}_wrist_roll_link", "{}_wrist_pitch_link", "{}_palm")


def create_pink_step(rig: Rig, settings: JointSettings) -> IkStep:
    """Create a pink solver for `rig` with two frame tasks, a posture task, and the joint limits of `settings`."""
    model = ArmKinematics(rig).model
    model.velocityLimit = np.full(model.nv, settings.max_joint_speed)
    configuration = pink.Configuration(model, model.createData(), OPEN_POSTURE)
    palm_tasks = [pink.FrameTask(palm, **_FRAME_TASK_OPTIONS) for palm in names.PALMS]
    posture_task = pink.PostureTask(cost=np.sqrt(POSTURE_WEIGHTS))
    posture_task.set_target(OPEN_POSTURE)
    tasks = [*palm_tasks, posture_task]

    def solve_step(q: Array, targets: Array, dt: float) -> Array:
        configuration.update(q)
        posture_task.gain = POSTURE_RATE * dt
        for task, target in zip(palm_tasks, targets, strict=True):
            task.set_target(pin.XYZQUATToSE3(target))
        return np.asarray(q + dt * pink.solve_ik(configuration, tasks, dt, "daqp", safety_break=False))

    return solve_step


def create_mink_step(rig: Rig, settings: JointSettings) -> IkStep:
    """Create a mink solver for `rig` with the tasks of `create_pink_step` and the limits of `settings`.

    It also keeps 32 pairs of convex shapes apart: the forearms and palms from each other and from the chest.
    """
    spec = build_robot_spec(rig)
    for name in names.WAIST_JOINTS:
        spec.delete(spec.actuator(name))
        spec.delete(spec.joint(name))
    model = spec.compile()
    configuration = mink.Configuration(model)
    torso_position = np.array(configuration.data.body(names.BASE_FRAME).xpos)
    palm_tasks = [mink.FrameTask(palm, "body", **_FRAME_TASK_OPTIONS) for palm in names.PALMS]
    posture_task = mink.PostureTask(model, np.sqrt(POSTURE_WEIGHTS))
    posture_task.set_target(OPEN_POSTURE)
    tasks = [*palm_tasks, posture_task]
    left_geoms = _get_geom_ids(model, [body.format("left") for body in _FOREARM_BODIES])
    right_geoms = _get_geom_ids(model, [body.format("right") for body in _FOREARM_BODIES])
    torso_geoms = _get_geom_ids(model, [names.BASE_FRAME, names.CHEST])
    geom_pairs = [(left_geoms, right_geoms), (left_geoms + right_geoms, torso_geoms)]
    limits = [
        mink.ConfigurationLimit(model),
        mink.VelocityLimit(model, dict.fromkeys(names.ARM_JOINTS, settings.max_joint_speed)),
        mink.CollisionAvoidanceLimit(model, geom_pairs, minimum_distance_from_collisions=settings.collision_margin),
    ]

    def solve_step(q: Array, targets: Array, dt: float) -> Array:
        configuration.update(q)
        posture_task.gain = POSTURE_RATE * dt
        for task, target in zip(palm_tasks, targets, strict=True):
            wxyz_xyz = np.concatenate([target[6:], target[3:6], target[:3] + torso_position])
            task.set_target(mink.SE3(wxyz_xyz))
        return np.asarray(q + dt * mink.solve_ik(configuration, tasks, dt, "daqp", limits=limits))

    return solve_step


def _get_geom_ids(model: mujoco.MjModel, body_names: list[str]) -> list[int]:
    return [int(model.body(name).geomadr[0]) for name in body_names]


def follow_path_with_placo(
    interpreter: Path, rig: Rig, settings: JointSettings, initial_q: Array, path: Array, dt: float
) -> tuple[float, Array]:
    """Track a path with placo, which needs another Pinocchio version and therefore runs in a subprocess.

    Args:
        interpreter: A Python interpreter that has placo.
        rig: The robot.
        settings: The source of the joint speed limit.
        initial_q: (14,) initial joint positions, in rad.
        path: (steps, 2, 7) palm targets in `torso_link`.
        dt: The time step, in s.

    Returns:
        The CPU time for the whole path in s, and the (steps, 14) joint positions.

    Raises:
        WtumiError: If the subprocess fails.
    """
    problem = {
        "urdf": str(rig.urdf_path),
        "base_frame": names.BASE_FRAME,
        "joints": names.ARM_JOINTS,
        "palms": {
            name: (rig.pads[name].link, get_transform_pad_to_link(rig.pads[name]).homogeneous) for name in names.PALMS
        },
        "orientation_weight": ROTATION_WEIGHT**2,
        "posture_weight": POSTURE_WEIGHTS.mean() * POSTURE_RATE * dt,
        "damping": POSTURE_WEIGHTS.mean(),
        "max_joint_speed": settings.max_joint_speed,
        "posture": OPEN_POSTURE,
        "initial_q": initial_q,
        "path": [[pin.XYZQUATToSE3(target).homogeneous for target in targets] for targets in path],
        "dt": dt,
    }
    process = subprocess.run(
        [str(interpreter), "-I", str(Path(__file__).with_name("ik_placo.py"))],
        input=json.dumps(problem, default=np.ndarray.tolist),
        capture_output=True,
        text=True,
        env={"PATH": os.environ.get("PATH", "")},  # This process's library paths would load the wrong Pinocchio.
        check=False,
    )
    try:
        time_s, joint_path = json.loads(process.stdout.splitlines()[-1])
    except (IndexError, ValueError, TypeError):
        last_line = process.stderr.strip().rpartition("\n")[2]
        raise WtumiError(f"{interpreter} could not run placo: {last_line}") from None
    return time_s, np.array(joint_path)
