"""The DDS environment and the namespace of a graph. `wtumi stop` imports this module, so it must load quickly."""

import re

from wtumi_core.defaults import CONFIG_DIRECTORY
from wtumi_core.errors import WtumiError


def get_network_environment(network: str) -> dict[str, str]:
    """Return the environment variables that confine DDS to loopback, or none if `network` is `lan`."""
    if network == "lan":
        return {}
    return {
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",  # Another middleware would ignore the profile.
        "FASTRTPS_DEFAULT_PROFILES_FILE": str(CONFIG_DIRECTORY / "fastdds_loopback.xml"),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",  # LOCALHOST would listen on every interface.
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
        "ROS_LOCALHOST_ONLY": "",
    }


def normalize_namespace(namespace: str) -> str:
    """Return `namespace` in the form `/a/b`, or `/` if it is empty.

    Raises:
        WtumiError: The namespace is not a valid ROS name.
    """
    absolute_namespace = "/" + namespace.strip("/")
    if not re.fullmatch(r"(/[A-Za-z_]\w*)*/?", absolute_namespace, re.ASCII):
        raise WtumiError(f"namespace '{namespace}' must be made of letters, digits and _, and not begin with a digit")
    return absolute_namespace
