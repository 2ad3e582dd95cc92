"""One call of a `std_srvs/Trigger` service. `wtumi stop` imports this module, so it must load quickly."""

import time
from collections.abc import Callable

from rclpy.node import Node
from std_srvs.srv import Trigger

from wtumi_core import names
from wtumi_core.errors import WtumiError
from wtumi_core.ros.executor import spin_client

SERVICE_TIMEOUT_S = 10.0  # For the discovery of a service, and for its reply.


class ServiceCall:
    """One call of the service `service_name`, in the namespace of `node`."""

    def __init__(self, node: Node, service_name: str) -> None:
        self._node = node
        self._service_name = service_name
        self._client = node.create_client(Trigger, service_name)

    def run(self) -> str:
        """Call the service, and return the reply's message.

        Raises:
            WtumiError: The service is unavailable, rejects the call or does not reply.
            KeyboardInterrupt: SIGINT or SIGTERM arrived.
        """
        self._wait_for_service()
        return self._send_request()

    def _wait_for_service(self, has_status: Callable[[], bool] = lambda: True) -> None:
        requirement = " and with control:=whole_body" if self._service_name in names.WHOLE_BODY_SERVICES else ""
        self._wait_until(
            lambda: self._client.service_is_ready() and has_status(),
            SERVICE_TIMEOUT_S,
            f"no graph offers {self._service_name} in namespace {self._node.get_namespace()}; "
            f"is it running, with the same ROS_DOMAIN_ID{requirement}?",
        )

    def _send_request(self) -> str:
        reply = self._client.call_async(Trigger.Request())
        self._wait_until(
            reply.done,
            SERVICE_TIMEOUT_S,
            f"{self._service_name} was sent but got no reply within {SERVICE_TIMEOUT_S:g} s; check the robot's state",
        )
        response = reply.result()
        if not response.success:
            raise WtumiError(response.message)
        return str(response.message)

    def _wait_until(self, condition: Callable[[], bool], timeout_s: float, timeout_message: str) -> None:
        deadline = time.monotonic() + timeout_s
        if not spin_client(self._node, lambda: condition() or time.monotonic() > deadline):
            raise KeyboardInterrupt
        if not condition():
            raise WtumiError(timeout_message)
