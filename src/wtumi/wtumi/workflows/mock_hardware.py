"""Runs a simulated G1 and simulated pads behind the protocols of the real devices."""

from collections.abc import Callable

from wtumi.bringup.graph import Graph, NodeSpec
from wtumi.bringup.network import get_network_environment, normalize_namespace
from wtumi.config import get_rig_path
from wtumi.extras import require_extras
from wtumi.workflows.arguments import DDS_DOMAIN_RANGE, SEED_RANGE, StrPath, to_optional_path, to_path
from wtumi_core.errors import WtumiError
from wtumi_core.utils.locks import acquire_process_lock
from wtumi_g1.unitree import network


def run_mock_hardware(
    device_directory: StrPath,
    *,
    on_ready: Callable[[dict[str, str]], None],
    domain: int = 1,
    seed: int = 0,
    namespace: str = "",
    whole_body: bool = False,
    rig_file: StrPath | None = None,
) -> None:
    """Run the mock hardware until Ctrl-C.

    Args:
        device_directory: A new directory for the configuration and calibrations of the mock sensors.
        on_ready: Called once the hardware runs, with the launch arguments that connect a node graph to it.
        domain: The DDS domain of the mock G1, on the loopback interface.
        seed: The random seed of the sensors and the ball.
        namespace: The namespace of the node graph that will drive the hardware.
        whole_body: Whether the G1 hangs on a hoist, with its built-in controller off.
        rig_file: A rig file, by default config/rig.yaml.

    Raises:
        WtumiError: `device_directory` exists, or mock hardware already runs on `domain`.
    """
    domain = DDS_DOMAIN_RANGE.validate("domain", domain)
    seed = SEED_RANGE.validate("seed", seed)
    network.check_library()
    require_extras("sim")
    directory = to_path(device_directory).absolute()
    namespace = normalize_namespace(namespace)
    if directory.exists():
        raise WtumiError(f"{directory} exists; the mock hardware creates its devices directory, so choose a new name")

    from wtumi.bringup.in_process import start_in_process
    from wtumi_core.ros.executor import spin
    from wtumi_sim.mock.g1 import DEBUG_MODE, NO_FAULTS

    parameters = {
        "rig": str(get_rig_path(to_optional_path(rig_file))),
        "seed": seed,
        "domain": domain,
        "devices": str(directory),
        "whole_body": whole_body,
        **(DEBUG_MODE if whole_body else NO_FAULTS).as_dict(),
    }
    graph = Graph(
        nodes=(NodeSpec("stand_in", parameters),), namespace=namespace, environment=get_network_environment("loopback")
    )
    launch_arguments = {"robot": "g1", "interface": "lo", "domain": str(domain), "devices": str(directory)}
    if namespace != "/":
        launch_arguments["namespace"] = namespace
    if whole_body:
        launch_arguments["control"] = "whole_body"
    lock = acquire_process_lock(f"stand-in {domain}", f"a stand-in already runs on domain {domain}")
    with lock, start_in_process(graph) as nodes:
        on_ready(launch_arguments)
        spin(nodes.values())
