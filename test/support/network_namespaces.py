"""Runs shell scripts in network and process namespaces of their own, with no route to the outside."""

import subprocess
import sys

import pytest

_UNSHARE_COMMAND = ("unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc")


def skip_without_namespaces():
    command = [*_UNSHARE_COMMAND, "bash", "-ec", "ip link add near type veth peer name far"]
    if subprocess.run(["sh", "-c", '"$@"', "sh", *command], capture_output=True).returncode:
        pytest.skip("needs unshare, ip, and the right to make namespaces")


def run_isolated(script, *arguments):
    """Run `script` with the Python interpreter as $0 and `arguments` from $1 onward, and return its output."""
    process = subprocess.run(
        [*_UNSHARE_COMMAND, "bash", "-ec", f"ip link set lo up; {script}", sys.executable, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout
