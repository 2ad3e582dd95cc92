"""The G1's state and command messages as C structs, the layout over which Unitree defines their CRC.

A message is a zero-dimensional NumPy array of `STATE_DTYPE` or `COMMAND_DTYPE`. The names, types and order of the
fields are Unitree's wire format.
"""

from typing import NamedTuple

import numpy as np
from fastcrc import crc32

from wtumi_core import names
from wtumi_core.signals import Array, JointCommand

MOTOR_COUNT = 35  # entries in a message, of which the first 29 are joints
WEIGHT_MOTOR_INDEX = 29  # on rt/arm_sdk, the q of this entry is the control weight of the arms, from 0 to 1
JOINT_MOTORS = slice(len(names.JOINTS))
LOWER_BODY_MOTORS = slice(len(names.LOWER_JOINTS))
ARM_SDK_MOTORS = slice(names.WAIST_SLICE.start, names.ARM_SLICE.stop)  # the waist and the arms
STOP_BUTTON = (2, 1 << 3)  # byte index and bit mask of Select in `wireless_remote`
# Unitree's command for passive joints.
DAMPING_COMMAND = JointCommand(
    position=np.zeros(len(names.JOINTS)),
    kp=np.zeros(len(names.JOINTS)),
    kd=np.full(len(names.JOINTS), 8.0),
    torque=np.zeros(len(names.JOINTS)),
)
_COMMAND_FIELDS = ("q", "kp", "kd", "tau")  # in the order of a `JointCommand`
_MOTOR_ENABLED = 1  # the value of a motor's `mode`


def _make_struct_dtype(*fields: tuple[object, ...]) -> np.dtype[np.void]:
    return np.dtype(list(fields), align=True)


MOTOR_COMMAND_DTYPE = _make_struct_dtype(
    ("mode", "u1"),
    ("q", "<f4"),
    ("dq", "<f4"),
    ("tau", "<f4"),
    ("kp", "<f4"),
    ("kd", "<f4"),
    ("reserve", "<u4"),
)
COMMAND_DTYPE = _make_struct_dtype(
    ("mode_pr", "u1"),
    ("mode_machine", "u1"),
    ("motor_cmd", MOTOR_COMMAND_DTYPE, MOTOR_COUNT),
    ("reserve", "<u4", 4),
    ("crc", "<u4"),
)
IMU_DTYPE = _make_struct_dtype(
    ("quaternion", "<f4", 4),  # w, x, y, z
    ("gyroscope", "<f4", 3),
    ("accelerometer", "<f4", 3),
    ("rpy", "<f4", 3),
    ("temperature", "<i2"),
)
MOTOR_STATE_DTYPE = _make_struct_dtype(
    ("mode", "u1"),
    ("q", "<f4"),
    ("dq", "<f4"),
    ("ddq", "<f4"),
    ("tau_est", "<f4"),
    ("temperature", "<i2", 2),  # casing, winding
    ("vol", "<f4"),
    ("sensor", "<u4", 2),
    ("motorstate", "<u4"),  # a fault code, or 0
    ("reserve", "<u4", 4),
)
STATE_DTYPE = _make_struct_dtype(
    ("version", "<u4", 2),
    ("mode_pr", "u1"),
    ("mode_machine", "u1"),
    ("tick", "<u4"),
    ("imu_state", IMU_DTYPE),
    ("motor_state", MOTOR_STATE_DTYPE, MOTOR_COUNT),
    ("wireless_remote", "u1", 40),
    ("reserve", "<u4", 4),
    ("crc", "<u4"),
)


class Proprioception(NamedTuple):
    """The joint and IMU measurements of one state message.

    Attributes:
        positions: (29,) joint positions in motor order, in rad.
        velocities: (29,) joint velocities, in rad/s.
        pelvis_quat_xyzw: (4,) orientation of the pelvis in the world.
        gyro: (3,) angular velocity of the pelvis in its own frame, in rad/s.
    """

    positions: Array
    velocities: Array
    pelvis_quat_xyzw: Array
    gyro: Array


def make_zero_message(dtype: np.dtype[np.void]) -> Array:
    """Return a message of `dtype` whose bytes are all zero, including the padding that the CRC covers."""
    return np.ndarray((), dtype, bytearray(dtype.itemsize))


def compute_crc(message: Array) -> int:
    """Compute CRC-32/MPEG-2 over all 32-bit words of `message` except the last, most significant byte first."""
    return int(crc32.mpeg_2(np.frombuffer(message.data, "<u4")[:-1].byteswap().tobytes()))


def make_arm_message(
    command: JointCommand, weight: float, waist_positions: Array, waist_gains: tuple[float, ...], mode_machine: int
) -> Array:
    """Build a message for `rt/arm_sdk`.

    Args:
        command: The command for the 14 arm joints.
        weight: The fraction of the arms' control that is taken from the robot's own controller, from 0 to 1.
        waist_positions: (3,) targets of the waist joints, in rad.
        waist_gains: The waist's kp (N m/rad) and kd (N m s/rad).
        mode_machine: The build number that the robot reports in its state.

    Returns:
        A message of `COMMAND_DTYPE`, with its CRC.
    """
    message = make_zero_message(COMMAND_DTYPE)
    _set_motor_commands(message, names.ARM_SLICE, command)
    _set_motor_commands(message, names.WAIST_SLICE, (waist_positions, *waist_gains, 0.0))
    message["motor_cmd"]["q"][WEIGHT_MOTOR_INDEX] = weight
    message["mode_machine"] = mode_machine
    message["crc"] = compute_crc(message)
    return message


def make_body_message(command: JointCommand, mode_machine: int) -> Array:
    """Build a message for `rt/lowcmd`, with its CRC, from a `command` for all 29 joints of build `mode_machine`."""
    message = make_zero_message(COMMAND_DTYPE)
    _set_motor_commands(message, JOINT_MOTORS, command)
    message["mode_machine"] = mode_machine
    message["crc"] = compute_crc(message)
    return message


def _set_motor_commands(message: Array, motors: slice, command: tuple[Array | float, ...]) -> None:
    motor_commands = message["motor_cmd"][motors]
    motor_commands["mode"] = _MOTOR_ENABLED
    for field, values in zip(_COMMAND_FIELDS, command, strict=True):
        motor_commands[field] = values


def get_joint_command(message: Array, motors: slice) -> JointCommand:
    """Return the part of a command `message` that addresses `motors`."""
    return JointCommand(*(message["motor_cmd"][field][motors].astype(float) for field in _COMMAND_FIELDS))


def get_arm_command(message: Array) -> tuple[JointCommand, float]:
    """Return the command for the 14 arm joints and the control weight of an `rt/arm_sdk` `message`."""
    return get_joint_command(message, names.ARM_SLICE), float(message["motor_cmd"]["q"][WEIGHT_MOTOR_INDEX])


def get_positions(state: Array) -> Array:
    """Return the (29,) joint positions of `state`, in rad."""
    return np.array(state["motor_state"]["q"][JOINT_MOTORS], float)


def get_torques(state: Array) -> Array:
    """Return the (29,) estimated motor torques (`tau_est`) of `state`, in N m."""
    return np.array(state["motor_state"]["tau_est"][JOINT_MOTORS], float)


def get_pelvis_quat_xyzw(state: Array) -> Array:
    """Return the (4,) orientation of the pelvis IMU in `state`."""
    return np.asarray(state["imu_state"]["quaternion"][[1, 2, 3, 0]], float)


def get_proprioception(state: Array) -> Proprioception:
    """Return the joint and IMU measurements of `state`."""
    return Proprioception(
        positions=get_positions(state),
        velocities=state["motor_state"]["dq"][JOINT_MOTORS].astype(float),
        pelvis_quat_xyzw=get_pelvis_quat_xyzw(state),
        gyro=state["imu_state"]["gyroscope"].astype(float),
    )
