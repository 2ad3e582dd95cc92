"""The robot's DDS topics and services, and checks of the network setup that send no packet."""

import importlib.metadata
import os
import socket

from wtumi_core.errors import WtumiError, make_unknown_name_error

LOOPBACK_INTERFACE = "lo"

STATE_TOPIC = "rt/lowstate"
BATTERY_TOPIC = "rt/lf/bmsstate"
ARM_COMMAND_TOPIC = "rt/arm_sdk"
BODY_COMMAND_TOPIC = "rt/lowcmd"
REQUEST_TOPIC = "rt/api/{}/request"  # formatted with the name of a service
RESPONSE_TOPIC = "rt/api/{}/response"

MOTION_SWITCHER_SERVICE = "motion_switcher"
CHECK_MODE_API_ID = 1001

ROBOT_STATE_SERVICE = "robot_state"
# Send this only to ROBOT_STATE_SERVICE. On MOTION_SWITCHER_SERVICE, the same number turns the robot's controller off.
SERVICE_LIST_API_ID = 1003

# These belong to the locomotion service, whose name is the parameter `loco_service`.
GET_FSM_API_ID = 7001
SET_VELOCITY_API_ID = 7105


def get_default_domain(interface: str) -> int:
    """Return the usual DDS domain on `interface`: 1 on loopback, as in Unitree's simulators, and 0 for a robot."""
    return 1 if interface == LOOPBACK_INTERFACE else 0


def check_library() -> None:
    """Raise `WtumiError` unless Cyclone DDS 0.10, the series that the robot runs, is installed."""
    try:
        version = importlib.metadata.version("cyclonedds")
    except importlib.metadata.PackageNotFoundError:
        raise WtumiError(
            "the G1 needs Cyclone DDS 0.10.2; install cyclonedds-dev and cyclonedds-tools, then run: make g1"
        ) from None
    if not version.startswith("0.10."):
        raise WtumiError(f"cyclonedds {version} is refused: 11.x crashes 0.10 peers, such as the robot's; run: make g1")


def check_interface(interface: str) -> None:
    """Raise `WtumiError` if `interface` is empty or does not exist. Cyclone DDS may hang if it has to choose one."""
    interface_names = [name for _, name in socket.if_nameindex()]
    if not interface:
        raise WtumiError(
            f"name the robot's network interface, one of {', '.join(interface_names)}, with interface:=NAME"
        )
    if interface not in interface_names:
        raise make_unknown_name_error("network interface", interface, interface_names)


def check_ros_domain_differs(domain: int, ros_network: str) -> None:
    """Check that ROS does not share the robot's DDS domain, where a ROS topic /arm_sdk would reach the motors.

    Args:
        domain: The robot's DDS domain.
        ros_network: The value of the launch argument `network`. Only with "lan" can ROS reach the robot.

    Raises:
        WtumiError: If `ros_network` is "lan" and ROS_DOMAIN_ID equals `domain`.
    """
    ros_domain = (os.environ.get("ROS_DOMAIN_ID") or "0").strip()
    if ros_network == "lan" and ros_domain == str(domain):
        raise WtumiError(
            f"with network:=lan, ROS would share DDS domain {domain} with the robot; set another ROS_DOMAIN_ID"
        )


def make_cyclone_config(interface: str) -> str:
    """Return the XML that restricts Cyclone DDS to `interface`. On loopback, discovery uses no multicast."""
    if interface == LOOPBACK_INTERFACE:
        allow_multicast = "false"
        discovery = '<ParticipantIndex>auto</ParticipantIndex><Peers><Peer address="127.0.0.1"/></Peers>'
    else:
        allow_multicast = "default"
        discovery = ""
    return (
        f'<CycloneDDS><Domain Id="any"><General><Interfaces><NetworkInterface name="{interface}"/></Interfaces>'
        f"<AllowMulticast>{allow_multicast}</AllowMulticast></General>"
        f"<Discovery>{discovery}</Discovery></Domain></CycloneDDS>"
    )
