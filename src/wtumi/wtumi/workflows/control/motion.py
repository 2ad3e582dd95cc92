"""One call of a service that starts a motion, which monitors the status of the robot."""

from collections.abc import Callable

from std_srvs.srv import Trigger

from wtumi.workflows.control.service_call import SERVICE_TIMEOUT_S, ServiceCall
from wtumi_core import names
from wtumi_core.errors import WtumiError
from wtumi_core.ros.node import WtumiNode
from wtumi_core.signals import TRANSIENT_STATES, ControlStatus, State
from wtumi_g1.control.phase import BodyStatus, Phase

_MOTION_TIMEOUT_S = 60.0
_STAND_SERVICE = "stand"
# The services that start a motion of the arms, and the state in which each motion ends.
_FINAL_STATE_BY_SERVICE = {
    "enable": State.HOLDING,
    "disable": State.DISABLED,
    "ready": State.READY,
    "release": State.READY,
    "grasp": State.GRASPED,
}


class MotionCall(ServiceCall):
    """One call of the service `service_name`, with the status messages that `node` receives meanwhile."""

    def __init__(self, node: WtumiNode, service_name: str) -> None:
        super().__init__(node, service_name)
        self._halt_client = node.create_client(Trigger, "stop" if service_name == _STAND_SERVICE else "hold")
        self._control_statuses: list[ControlStatus] = []
        self._body_statuses: list[BodyStatus] = []
        node.subscribe_status(self._control_statuses.append)
        node.subscribe_json(names.BODY_STATE_TOPIC, BodyStatus, self._body_statuses.append)

    def run(self) -> str:
        """Call the service, and return the final state and its reason. Ctrl-C during the motion halts the robot.

        The motion of `start` has no end, so its result is the reply's message.

        Raises:
            WtumiError: The call fails, or the motion times out or ends in another state.
            KeyboardInterrupt: SIGINT or SIGTERM arrived.
        """
        if self._service_name == _STAND_SERVICE:
            return self._run_stand()
        if self._service_name in _FINAL_STATE_BY_SERVICE:
            return self._run_arm_motion()
        self._wait_for_service()
        self._wait_for_ramp()
        return self._send_request()

    def _run_arm_motion(self) -> str:
        """Call a service of `_FINAL_STATE_BY_SERVICE`, and return the final state and its reason."""
        statuses = self._control_statuses
        self._wait_for_service(has_status=lambda: bool(statuses))
        self._wait_for_ramp()
        earlier_status_count = len(statuses)
        self._send_request()
        self._wait_for_motion(
            lambda: len(statuses) > earlier_status_count and statuses[-1].state not in TRANSIENT_STATES
        )
        status = statuses[-1]
        is_final_state = status.reason == "released" or status.state == _FINAL_STATE_BY_SERVICE[self._service_name]
        return self._check_outcome(f"{status.state}: {status.reason}", is_final_state and not status.fault)

    def _run_stand(self) -> str:
        """Call `stand`, and return the final phase and its reason."""
        statuses = self._body_statuses
        self._wait_for_service(has_status=lambda: bool(statuses))
        earlier_status_count = len(statuses)
        self._send_request()
        self._wait_for_motion(lambda: len(statuses) > earlier_status_count and statuses[-1].phase != Phase.RISING)
        status = statuses[-1]
        return self._check_outcome(f"{status.phase}: {status.reason}", status.phase == Phase.STANDING)

    def _wait_for_ramp(self) -> None:
        statuses = self._control_statuses
        self._wait_until(
            lambda: not statuses or statuses[-1].state != State.RAMPING,
            _MOTION_TIMEOUT_S,
            f"the state is still {State.RAMPING} after {_MOTION_TIMEOUT_S:g} s, so {self._service_name} was not sent",
        )

    def _wait_for_motion(self, has_ended: Callable[[], bool]) -> None:
        try:
            self._wait_until(
                has_ended, _MOTION_TIMEOUT_S, f"{self._service_name} is still running after {_MOTION_TIMEOUT_S:g} s"
            )
        except KeyboardInterrupt:  # The operator expects Ctrl-C to stop the robot, and not only this command.
            reply = self._halt_client.call_async(Trigger.Request())
            self._wait_until(
                reply.done, SERVICE_TIMEOUT_S, "the halt request got no reply; the robot may still be moving"
            )
            raise

    def _check_outcome(self, outcome: str, is_success: bool) -> str:
        if not is_success:
            raise WtumiError(f"{self._service_name} did not finish; {outcome}")
        return outcome
