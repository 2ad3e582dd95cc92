"""What each Compose service starts, and what it may reach."""

import re
import subprocess
from pathlib import Path

import pytest
import yaml

from wtumi.bringup.launch_arguments import LaunchArguments

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker/compose.yaml").read_text())["services"]


def get_launch_arguments(service, directory, **variables):
    """Return the launch arguments of a service's command, or None if it exits before `ros2 launch`."""
    (directory / "ros2").write_text('#!/bin/sh\necho "$@"\n')
    (directory / "ros2").chmod(0o755)
    command = [word.replace("$$", "$") for word in SERVICES[service]["command"]]
    process = subprocess.run(command, env={"PATH": f"{directory}:/bin", **variables}, capture_output=True, text=True)
    if process.returncode:
        return None
    _, _, launch_file, *arguments = process.stdout.split()
    return LaunchArguments(launch_file.removesuffix(".launch.py"), dict(item.split(":=") for item in arguments))


def get_mounts(service):
    return {volume["target"]: volume["source"] for volume in SERVICES[service]["volumes"]}


def test_only_robot_profile_reaches_devices(tmp_path):
    assert [name for name, service in SERVICES.items() if "profiles" not in service] == ["sim"]
    assert SERVICES["robot"]["profiles"] == ["robot"]
    for name in SERVICES.keys() - {"robot"}:
        assert get_launch_arguments(name, tmp_path, WTUMI_INTERFACE="lo")["robot"] == "sim"
        assert not SERVICES[name].keys() & {"devices", "device_cgroup_rules", "depends_on"}
        assert "/dev" not in get_mounts(name)
        assert "robot" not in SERVICES[name].get("profiles", ())


def test_robot_container_requires_interface_and_persists_state(tmp_path):
    robot = SERVICES["robot"]
    assert robot["environment"]["WTUMI_INTERFACE"] is None  # passed on from the host, with no default
    assert get_launch_arguments("robot", tmp_path) is None
    assert get_launch_arguments("robot", tmp_path, WTUMI_INTERFACE="") is None
    arguments = get_launch_arguments("robot", tmp_path, WTUMI_INTERFACE="lo")
    assert (arguments["robot"], arguments["interface"], arguments["network"]) == ("g1", "lo", "loopback")
    assert robot["device_cgroup_rules"] == ["c 188:* rw", "c 166:* rw"]
    assert get_mounts("robot")["/dev"] == "/dev"
    home = re.search(r"\bHOME=(\S+)", (ROOT / "docker/Dockerfile").read_text())[1]
    for directory in (".config", ".local/state"):
        assert f"/{directory}}}/wtumi" in get_mounts("robot")[f"{home}/{directory}/wtumi"]


@pytest.mark.parametrize("name", SERVICES)
def test_container_is_unprivileged_and_stops_with_sigint(name):
    service = SERVICES[name]
    assert not service.keys() & {"privileged", "cap_add", "ports", "restart"}
    assert service["cap_drop"] == ["ALL"]
    assert service["network_mode"] == "host"
    assert (service["stop_signal"], service["init"]) == ("SIGINT", True)
    assert service["environment"]["TINI_KILL_PROCESS_GROUP"] == "1"
    assert int(service["stop_grace_period"].removesuffix("s")) > 10  # launch itself kills after 10 s
