"""Calls a control service. `wtumi stop` must reach the robot quickly, so each service imports only what it needs."""

import os

from wtumi.bringup.network import get_network_environment, normalize_namespace
from wtumi_core.utils.lazy_imports import block_import, defer_import

# The services whose caller reads the robot's status, before or after the request. `MotionCall` handles them.
_MOTION_SERVICES = ("enable", "disable", "ready", "release", "grasp", "start", "stand")


def call_control_service(service_name: str, *, namespace: str = "", network: str = "loopback") -> str:
    """Call a service and, if it starts a motion, wait until that ends. Ctrl-C during the wait halts the robot.

    Args:
        service_name: A control service, such as `grasp` or `stop`.
        namespace: The namespace of the running node graph.
        network: `loopback` or `lan`.

    Returns:
        The service's reply or, for a motion, the final state and its reason.

    Raises:
        WtumiError: The service is unavailable or rejects the call, or the motion times out or ends in another state.
    """
    _preload_ros()
    from rclpy.node import Node

    from wtumi.workflows.control.service_call import ServiceCall
    from wtumi_core.ros.executor import open_ros_context

    namespace = normalize_namespace(namespace)
    os.environ.update(get_network_environment(network))
    node_name = f"wtumi_{service_name}_{os.getpid()}"
    nodes: dict[str, Node] = {}
    with open_ros_context(nodes):
        if service_name in _MOTION_SERVICES:
            from wtumi.workflows.control.motion import MotionCall
            from wtumi_core.ros.node import WtumiNode

            nodes["client"] = node = WtumiNode(node_name, namespace=namespace)
            return MotionCall(node, service_name).run()
        nodes["client"] = Node(node_name, namespace=namespace, enable_rosout=False, start_parameter_services=False)
        return ServiceCall(nodes["client"], service_name).run()


def _preload_ros() -> None:
    """Import rclpy and the services' type support, without three dependencies that a service call never uses.

    rclpy imports PyYAML for parameter files, and the type support imports NumPy for service introspection. The type
    support's package also imports its code generator, but treats that as optional.
    """
    with defer_import("yaml"), defer_import("numpy"), block_import("rosidl_generator_py.generate_py_impl"):
        from rclpy.type_support import check_is_valid_srv_type
        from std_srvs.srv import Trigger

        check_is_valid_srv_type(Trigger)
