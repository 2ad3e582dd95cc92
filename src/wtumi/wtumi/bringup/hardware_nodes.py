"""The nodes of real devices, and the checks that must pass before those nodes start."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from wtumi.bringup.graph import Graph, NodeSpec
from wtumi.bringup.launch_arguments import LaunchArguments
from wtumi.config import Parameters, get_legs_path
from wtumi_core import names
from wtumi_core.device_config import DeviceDirectory
from wtumi_core.errors import WtumiError
from wtumi_core.rig import Rig, find_unknown_fields
from wtumi_force.calibration_io import load_calibration
from wtumi_g1.locomotion.config import LocomotionPolicyConfig
from wtumi_g1.unitree import network
from wtumi_xr.human.chest_calibration import ChestCalibration, get_griptacs
from wtumi_xr.pico.client import check_sdk_installed

LOCOMOTION_ARGUMENTS = ("legs_weights", "legs_file")
_MAX_DDS_DOMAIN = 232


def build_device_nodes(arguments: LaunchArguments, rig: Rig, parameters: Parameters) -> list[NodeSpec]:
    """Build the nodes of the real pads, and the g1 node or, in a graph without a robot, the human node.

    Args:
        arguments: The graph's launch arguments.
        rig: The rig that the pads must match.
        parameters: The settings of all nodes.

    Returns:
        The nodes in the order in which they start.

    Raises:
        WtumiError: An argument is invalid, or a device's library, configuration or calibration is missing or invalid.
    """
    devices = DeviceDirectory(arguments.get_path("devices"))
    devices_path = str(devices.directory)
    if "robot" in arguments:
        body_node = build_g1_node(arguments, parameters)
        _check_pad_calibrations(devices, rig, allow_uncalibrated=arguments.is_enabled("uncalibrated"))
    else:
        _check_pad_calibrations(devices, rig, allow_uncalibrated=False)
        # The human node loads these two again. Loading them now reports an error before any node starts.
        get_griptacs(rig)
        ChestCalibration.load(devices.chest_file)
        body_node = build_headset_node("human", arguments, parameters).with_parameters(devices=devices_path)
    return [
        body_node,
        NodeSpec("tactile", {"devices": devices_path}),
        NodeSpec("force", {"devices": devices_path, **parameters.force.as_dict()}),
    ]


def build_g1_node(arguments: LaunchArguments, parameters: Parameters) -> NodeSpec:
    """Build the driver of a real G1 from the launch `arguments` and the `parameters`.

    Raises:
        WtumiError: The interface, the domain or the lower-body policy is invalid, or Cyclone DDS is missing.
    """
    interface = arguments["interface"]
    network.check_interface(interface)
    if arguments["domain"]:
        domain = arguments.get_number("domain", int, 0, _MAX_DDS_DOMAIN)
    else:
        domain = network.get_default_domain(interface)
    network.check_ros_domain_differs(domain, arguments["network"])
    network.check_library()

    is_whole_body = arguments["control"] == "whole_body"
    is_shadow = arguments.is_enabled("shadow")
    node_parameters = {"interface": interface, "domain": domain, "shadow": is_shadow, "whole_body": is_whole_body}
    if not is_whole_body:
        arguments.require_defaults(
            LOCOMOTION_ARGUMENTS, "is given but the robot's own controller would balance it; add control:=whole_body"
        )
    elif not is_shadow:
        node_parameters |= get_locomotion_parameters(arguments)
    return NodeSpec("g1", node_parameters | parameters.get_driver_parameters() | parameters.g1.as_dict())


def build_headset_node(name: str, arguments: LaunchArguments, parameters: Parameters) -> NodeSpec:
    """Build a node that reads the PICO.

    Args:
        name: The node's name, `xr` or `human`.
        arguments: The graph's launch arguments.
        parameters: The settings of all nodes.

    Raises:
        WtumiError: The graph uses simulated time, or the PICO's SDK is not installed.
    """
    arguments.require_defaults(["use_sim_time"], "cannot be used with a real headset")
    check_sdk_installed()
    return NodeSpec(name, parameters.xr.as_dict())


def get_locomotion_parameters(arguments: LaunchArguments) -> dict[str, str]:
    """Return the node parameters that locate the lower-body policy which the launch `arguments` select.

    Raises:
        WtumiError: The policy's configuration or weights are missing or invalid.
    """
    config_path = get_legs_path(arguments.get_path("legs_file"))
    weights_path = LocomotionPolicyConfig.load(config_path).find_weights(arguments.get_path("legs_weights"))
    return {"legs_file": str(config_path), "weights": str(weights_path)}


def detect_origin(arguments: LaunchArguments, rig: Rig) -> str:
    """Detect whether the devices of a graph without a simulator are real or mock hardware.

    Args:
        arguments: The graph's launch arguments.
        rig: The rig that the pads must match.

    Returns:
        The origin that recordings state: `stand-in` if any device is mock hardware, and otherwise `real`.

    Raises:
        WtumiError: Mock pads are combined with a real robot.
    """
    devices = DeviceDirectory(arguments.get_path("devices"))
    ports = [Path(sensor.port).resolve() for sensor in devices.load_pads(rig).values()]
    has_mock_pads = any(port.is_relative_to("/dev/pts") for port in ports)
    has_mock_robot = arguments.get("interface") == network.LOOPBACK_INTERFACE
    if has_mock_pads and "robot" in arguments and not has_mock_robot:
        raise WtumiError(f"the pads of {devices.directory} are stand-ins, and must not be used with a real robot")
    return "stand-in" if has_mock_pads or has_mock_robot else "real"


def resolve_data_origin(arguments: LaunchArguments, robot_origin: str, setup: Mapping[str, Any], data_name: str) -> str:
    """Check that a policy or an episode may control this robot, and return the origin that its node must expect.

    Any data may control the simulator. A real robot accepts data of another origin, or with an incomplete setup,
    only in shadow mode or with the launch argument that allows it.

    Args:
        arguments: The graph's launch arguments.
        robot_origin: The robot's origin: `sim`, `stand-in` or `real`.
        setup: The origin, gains and rig that the data recorded.
        data_name: What error messages call the policy or the episode.

    Returns:
        `sim` for the simulator. Otherwise the data's origin, or `robot_origin` if the data records none.

    Raises:
        WtumiError: The data may not control this robot.
    """
    if robot_origin == "sim":
        return robot_origin
    is_shadow = arguments.is_enabled("shadow")
    if not (arguments.is_enabled("unknown_setup") or is_shadow):
        unknown_fields = find_unknown_fields(dict(setup))
        if unknown_fields:
            raise WtumiError(
                f"{data_name} does not record its {', '.join(unknown_fields)}, so it may not match this robot; "
                "unknown_setup:=true runs it anyway"
            )
    data_origin = str(setup.get("origin", robot_origin))
    if data_origin != robot_origin and not (arguments.is_enabled("from_sim") or is_shadow):
        raise WtumiError(
            f"{data_name} has origin {data_origin}, and this robot's is {robot_origin}; from_sim:=true runs it anyway"
        )
    return data_origin


def check_pads_configured(arguments: LaunchArguments, rig: Rig, pad_names: Sequence[str]) -> None:
    """Check that the devices directory of `arguments` configures all `pad_names` of `rig`, which a policy reads.

    Raises:
        WtumiError: A pad is not configured.
    """
    devices = DeviceDirectory(arguments.get_path("devices"))
    configured_pads = devices.load_pads(rig)
    missing_names = [name for name in pad_names if name not in configured_pads]
    if missing_names:
        raise WtumiError(f"the policy needs {', '.join(missing_names)}, which {devices.pads_file} does not list")


def check_can_run_in_process(graph: Graph) -> None:
    """Check that all nodes of `graph` may share one process.

    A node that balances a real robot must not wait for the callbacks of other nodes, or end when one of them fails.

    Raises:
        WtumiError: The graph balances a real robot.
    """
    if graph.balances_robot and graph.node_parameters["g1"]["interface"] != network.LOOPBACK_INTERFACE:
        raise WtumiError("control:=whole_body needs a process of its own for a real robot's balance; use ros2 launch")


def _check_pad_calibrations(devices: DeviceDirectory, rig: Rig, allow_uncalibrated: bool) -> None:
    """Load each pad's zero and each palm's force calibration, which raises an error for a missing or invalid file."""
    for name, sensor in devices.load_pads(rig).items():
        devices.load_zero(sensor)
        if name in names.PALMS and (devices.get_force_path(sensor.sensor).exists() or not allow_uncalibrated):
            load_calibration(devices, name, sensor)
