"""Control through `rt/arm_sdk`, where the robot's own controller balances and walks."""

from typing import TYPE_CHECKING

import numpy as np

from wtumi_core import names
from wtumi_core.rig import Rig
from wtumi_core.signals import Array
from wtumi_g1.control.base import BaseController
from wtumi_g1.control.command_journal import CommandJournal
from wtumi_g1.driver.arm_driver import ArmDriver
from wtumi_g1.locomotion.velocity_command import REQUEST_DURATION_S
from wtumi_g1.safety.monitor import SafetyMonitor
from wtumi_g1.settings import G1Settings
from wtumi_g1.unitree import lowlevel, network

if TYPE_CHECKING:
    from wtumi_g1.unitree.dds_client import UnitreeClient

_MAX_WAIST_OFFSET_RAD = 0.1  # between the waist's target and its position when the arms are enabled


class ArmSdkController(BaseController):
    """Commands the arms, holds the waist and requests base velocities. It never requests damping or zero torque."""

    def __init__(
        self,
        client: "UnitreeClient",
        settings: G1Settings,
        timeout: float,
        rig: Rig,
        driver: ArmDriver,
        journal: CommandJournal,
    ) -> None:
        """Create the controller.

        Args:
            client: The connection to the robot, with a writer on `rt/arm_sdk`.
            settings: The safety limits and the waist's gains.
            timeout: The age at which a state or a velocity command is stale, in s.
            rig: The arms' gains.
            driver: The source of the arm commands.
            journal: Stores each command before it is sent, and restores it after an outage.
        """
        super().__init__(client, SafetyMonitor(settings, timeout), settings, timeout, driver)
        self._settings = settings
        self._rig = rig
        self._journal = journal
        self._waist_targets = np.zeros(len(names.WAIST_JOINTS))

    def read_state(self, now: float) -> Array | None:
        """Poll the robot as the base class does, and then send a velocity request if one is due."""
        state = super().read_state(now)
        is_allowed = self._is_walking_allowed and self.monitor.fsm_state in self._settings.walking_states
        velocity = self.velocity_filter.poll_request(now, is_allowed)
        if velocity is not None:
            self.client.loco_service.send_request(
                network.SET_VELOCITY_API_ID, velocity=velocity, duration=REQUEST_DURATION_S
            )
        return state

    def send_command(self, now: float) -> None:
        """Send the driver's next command, if it has one."""
        state = self.monitor.state
        if state is None:
            return
        command = self._driver.step(now)
        if command is None:
            return
        message = lowlevel.make_arm_message(
            command,
            self._driver.weight,
            self._limit_waist_torque(state),
            self._settings.waist_gains,
            int(state["mode_machine"]),
        )
        self._journal.write_entry(message, self._driver.is_gripping, state)
        self.client.send_command(message)

    def begin_shutdown(self, now: float) -> bool:
        """Ramp the arms back to the robot's own controller, unless they may carry a load or are stopped."""
        return self._driver.begin_shutdown()

    def _poll_robot(self, now: float) -> Array | None:
        was_stale = self.monitor.is_state_stale(now)
        state = super()._poll_robot(now)
        if state is None:
            return None
        if was_stale:
            self._reconcile_with_journal(state)
        if self._driver.command is None:
            self._waist_targets = self._compute_waist_targets(state)
        return state

    def _enforce_safety(self, now: float) -> None:
        super()._enforce_safety(now)
        if self.monitor.is_passive:
            self._driver.release_control()

    def _compute_waist_targets(self, state: Array) -> Array:
        """Compute the (3,) targets at which the PD control gives the waist's current torque.

        With its measured position as the target, the waist would sag under the torso at each enable.
        """
        waist = state["motor_state"][names.WAIST_SLICE]
        kp = self._settings.waist_gains[0]
        offsets = np.nan_to_num(waist["tau_est"] / kp)
        return waist["q"] + np.clip(offsets, -_MAX_WAIST_OFFSET_RAD, _MAX_WAIST_OFFSET_RAD)

    def _limit_waist_torque(self, state: Array) -> Array:
        """Return the (3,) waist targets, clipped so that the position error gives at most `max_waist_torque`."""
        positions = state["motor_state"]["q"][names.WAIST_SLICE]
        kp = self._settings.waist_gains[0]
        max_error = self._settings.max_waist_torque / kp
        return np.clip(self._waist_targets, positions - max_error, positions + max_error)

    def _reconcile_with_journal(self, state: Array) -> None:
        """Restore or drop the last command after a restart or an outage, during which the robot may have been moved."""
        entry = self._journal.read_active_entry(state)
        if self._driver.command is not None and entry is None:
            self._driver.stop("the arms were moved while the robot's state was not received")
            self._driver.release_control()
        elif self._driver.command is None and entry is not None:
            command, weight = lowlevel.get_arm_command(entry.message)
            self._driver.restore_command(command._replace(kp=self._rig.kp, kd=self._rig.kd), weight, entry.is_gripping)
            self._waist_targets = entry.message["motor_cmd"]["q"][names.WAIST_SLICE].astype(float)
