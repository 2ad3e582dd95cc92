"""The Cyclone DDS client for the robot's state, commands and services. No call in this module blocks."""

import contextlib
import json
import os
import socket
import time
from pathlib import Path
from typing import Any, NamedTuple

from cyclonedds.core import DDSException, Policy, Qos
from cyclonedds.domain import Domain, DomainParticipant
from cyclonedds.pub import DataWriter
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic

from wtumi_core.errors import WtumiError
from wtumi_core.signals import Array
from wtumi_g1.unitree import idl, network

_QUEUE_DEPTH = 16


def _list_sockets() -> set[tuple[int, str]]:
    """Return the file descriptor and the /proc link target, which has the inode, of each socket of this process."""
    open_files = ((int(path.name), os.path.realpath(path)) for path in Path("/proc/self/fd").iterdir())
    return {(descriptor, target) for descriptor, target in open_files if "socket:" in target}


def _bind_to_interface(descriptor: int, interface: str) -> None:
    with contextlib.suppress(OSError), socket.socket(fileno=os.dup(descriptor)) as duplicate:
        duplicate.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, interface.encode())


class DdsParticipant:
    """A DDS participant that is restricted to one network interface."""

    def __init__(self, interface: str, domain: int) -> None:
        """Join `domain` on `interface`, or raise `WtumiError`. A process can join each domain only once."""
        network.check_interface(interface)
        earlier_sockets = _list_sockets()
        try:
            self._domain = Domain(domain, network.make_cyclone_config(interface))
            self._participant = DomainParticipant(domain)
        except DDSException as error:
            raise WtumiError(
                f"cannot open DDS domain {domain} on {interface} ({error}); the interface needs an address and "
                "a cable, and ROS on Cyclone DDS needs another ROS_DOMAIN_ID"
            ) from None
        if interface == network.LOOPBACK_INTERFACE:
            # The configuration selects only the interface for sending. Cyclone DDS still listens on all of them.
            for descriptor, _ in _list_sockets() - earlier_sockets:
                _bind_to_interface(descriptor, interface)

    def create_reader(self, topic: str, message_type: Any, depth: int = 1) -> Any:
        """Create a reader of `message_type` on `topic` that keeps the latest `depth` samples of other participants."""
        qos = Qos(Policy.History.KeepLast(depth), Policy.IgnoreLocal.Participant)
        return DataReader(self._participant, Topic(self._participant, topic, message_type), qos)

    def create_writer(self, topic: str, message_type: Any) -> Any:
        """Create a writer of `message_type` on `topic` with the default QoS, as Unitree's SDK does."""
        return DataWriter(self._participant, Topic(self._participant, topic, message_type))


def take_samples(reader: Any) -> list[Any]:
    """Remove up to 16 samples from the queue of `reader`, and return those that carry data."""
    return [sample for sample in reader.take(_QUEUE_DEPTH) if sample.sample_info.valid_data]


class ServiceReply(NamedTuple):
    """The reply to a service request.

    Attributes:
        api_id: The API that was called.
        code: Unitree's status code, which is 0 on success.
        data: The reply's JSON object. A JSON array is stored under the key "data".
    """

    api_id: int
    code: int
    data: dict[str, Any]


class ServiceClient:
    """An asynchronous client of one of the robot's services, so that the control loop never waits for a reply."""

    def __init__(self, participant: DdsParticipant, service_name: str) -> None:
        self._request_writer = participant.create_writer(network.REQUEST_TOPIC.format(service_name), idl.Request)
        self._response_reader = participant.create_reader(
            network.RESPONSE_TOPIC.format(service_name), idl.Response, _QUEUE_DEPTH
        )
        # Other clients derive their request identifiers from their uptime, so these do not collide with theirs.
        self._initial_request_id = time.time_ns()
        self._last_request_id = self._initial_request_id

    def send_request(self, api_id: int, **parameters: Any) -> None:
        """Call the API `api_id` with `parameters`, which are sent as a JSON object."""
        self._last_request_id += 1
        header = idl.RequestHeader(
            identity=idl.Identity(id=self._last_request_id, api_id=api_id),
            lease=idl.Lease(id=0),
            policy=idl.Policy(priority=0, noreply=False),
        )
        self._request_writer.write(idl.Request(header=header, parameter=json.dumps(parameters), binary=[]))

    def take_replies(self) -> list[ServiceReply]:
        """Return the replies to this client's requests that have arrived since the last call."""
        return [
            ServiceReply(response.header.identity.api_id, response.header.status.code, _parse_reply(response.data))
            for response in take_samples(self._response_reader)
            if self._initial_request_id < response.header.identity.id <= self._last_request_id
        ]


def _parse_reply(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
        return {"data": value} if isinstance(value, list) else dict(value)  # the service list is a JSON array
    except (ValueError, TypeError):  # the reply to a velocity request has no text
        return {}


class UnitreeClient:
    """The readers, the service clients and the only command writer for one robot.

    Attributes:
        loco_service: The client of the locomotion service, for the FSM state and for velocity requests.
        motion_switcher_service: The client of the service that reports whether the robot's own controller is on.
        robot_state_service: The client of the service that lists the running services.
    """

    def __init__(
        self,
        interface: str,
        domain: int,
        loco_service: str,
        sends_commands: bool,
        command_topic: str = network.ARM_COMMAND_TOPIC,
    ) -> None:
        """Join the robot's network.

        Args:
            interface: The network interface that the robot is connected to.
            domain: The robot's DDS domain.
            loco_service: The name of the locomotion service.
            sends_commands: Whether to create a writer on `command_topic`. Without one, no motor can be commanded.
            command_topic: The topic for motor commands. It is also monitored for other publishers.

        Raises:
            WtumiError: If `interface` does not exist, or `domain` cannot be opened on it.
        """
        participant = DdsParticipant(interface, domain)
        self._participant = participant
        self.loco_service = ServiceClient(participant, loco_service)
        self.motion_switcher_service = ServiceClient(participant, network.MOTION_SWITCHER_SERVICE)
        self.robot_state_service = ServiceClient(participant, network.ROBOT_STATE_SERVICE)
        self._battery_reader = participant.create_reader(network.BATTERY_TOPIC, idl.BmsState)
        self._state_reader = participant.create_reader(network.STATE_TOPIC, idl.LowState)
        self._competing_command_reader = participant.create_reader(command_topic, idl.LowCmd)
        self._command_writer: Any = participant.create_writer(command_topic, idl.LowCmd) if sends_commands else None

    def read_state(self) -> Array | None:
        """Return the latest message of `lowlevel.STATE_DTYPE`, or None if none has arrived since the last call."""
        return next((getattr(sample, "value", None) for sample in self._state_reader.take()), None)

    def read_battery_percent(self) -> int | None:
        """Return the latest state of charge, or None if no report has arrived since the last call."""
        return next((int(report.soc) for report in take_samples(self._battery_reader)), None)

    def detect_competing_publisher(self) -> bool:
        """Return whether another participant has written to the command topic since the last call."""
        return any(sample.sample_info.valid_data for sample in self._competing_command_reader.take())

    def send_command(self, message: Array) -> None:
        """Send a `message` of `lowlevel.COMMAND_DTYPE` to the motors."""
        self._command_writer.write(idl.LowCmd.wrap(message))
