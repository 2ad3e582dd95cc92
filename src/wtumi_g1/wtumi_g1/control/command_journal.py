"""Stores the last arm command in a file, because the motors keep it when the connection or this process fails."""

import fcntl
import os
from typing import NamedTuple

import numpy as np

from wtumi_core.errors import WtumiError
from wtumi_core.signals import Array
from wtumi_core.utils.files import get_user_directory
from wtumi_g1.unitree import lowlevel

_FORMAT = 1
# The file is one binary record, which is overwritten before every command.
_RECORD_DTYPE = np.dtype(
    [("format", "u1"), ("gripping", "?"), ("command", lowlevel.COMMAND_DTYPE), ("state", lowlevel.STATE_DTYPE)]
)
_WEAKEST_MOTOR_TORQUE_NM = 5.0  # the limit of a wrist motor
# The distances by which a joint may move under an unchanged command, without and with a load.
_FREE_TOLERANCE_RAD = 0.05
_GRIPPING_TOLERANCE_RAD = 0.15


class JournalEntry(NamedTuple):
    """A command that was sent.

    Attributes:
        message: The `rt/arm_sdk` message, of `lowlevel.COMMAND_DTYPE`.
        is_gripping: Whether the arms may have carried a load.
    """

    message: Array
    is_gripping: bool


class CommandJournal:
    """The journal file of one robot. Its lock excludes a second driver for that robot on this machine."""

    def __init__(self, interface: str, domain: int) -> None:
        """Open and lock the journal of the robot on `interface` and DDS `domain`.

        Raises:
            WtumiError: If another driver holds the lock.
        """
        directory = get_user_directory("state")
        directory.mkdir(parents=True, exist_ok=True)
        self._descriptor = os.open(directory / f"g1_{interface}_{domain}", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise WtumiError(f"another graph drives the robot on {interface} (domain {domain}); end it first") from None

    def write_entry(self, message: Array, is_gripping: bool, state: Array) -> None:
        """Store a command that is about to be sent.

        Args:
            message: The `rt/arm_sdk` message.
            is_gripping: Whether the arms may carry a load.
            state: The robot's latest state message.
        """
        os.pwrite(self._descriptor, bytes([_FORMAT, is_gripping]) + bytes(message.data) + bytes(state.data), 0)

    def read_active_entry(self, state: Array) -> JournalEntry | None:
        """Return the stored command if the robot's current `state` shows that the motors still execute it.

        Returns:
            The entry. It is None if the file has none, its weight is 0, the robot has restarted, or a joint was moved.
        """
        data = os.pread(self._descriptor, _RECORD_DTYPE.itemsize, 0)
        if len(data) != _RECORD_DTYPE.itemsize or data[0] != _FORMAT:
            return None
        record: Array = np.ndarray((), _RECORD_DTYPE, data)
        entry = JournalEntry(record["command"], bool(record["gripping"]))
        _, weight = lowlevel.get_arm_command(entry.message)
        has_restarted = state["tick"] < record["state"]["tick"]
        if weight > 0 and not has_restarted and _are_motors_tracking(entry, weight, record["state"], state):
            return entry
        return None

    def close(self) -> None:
        """Close the file, which releases the lock."""
        os.close(self._descriptor)


def _are_motors_tracking(entry: JournalEntry, weight: float, earlier_state: Array, state: Array) -> bool:
    """Return whether every waist and arm joint in `state` is consistent with the command in `entry`.

    A joint is consistent if it lies between its position in `earlier_state` and its target. It is also consistent
    if its motor exerts at least half of the expected torque toward the target, as it does against a push.
    """
    commands = entry.message["motor_cmd"][lowlevel.ARM_SDK_MOTORS]
    motors = state["motor_state"][lowlevel.ARM_SDK_MOTORS]
    targets = commands["q"]
    positions = motors["q"]
    earlier_positions = earlier_state["motor_state"]["q"][lowlevel.ARM_SDK_MOTORS]

    nearest_on_path = np.clip(positions, np.minimum(targets, earlier_positions), np.maximum(targets, earlier_positions))
    tolerance = _GRIPPING_TOLERANCE_RAD if entry.is_gripping else _FREE_TOLERANCE_RAD
    is_on_path = np.abs(positions - nearest_on_path) < tolerance

    expected_torques = commands["kp"] * (targets - positions)
    torques_toward_target = (motors["tau_est"] - commands["tau"]) * np.sign(expected_torques)
    is_resisting = torques_toward_target > weight * np.minimum(np.abs(expected_torques), _WEAKEST_MOTOR_TORQUE_NM) / 2
    return bool((is_on_path | is_resisting).all())
