"""The import cost of the client for the control services."""

import subprocess
import sys


def test_import_loads_neither_viser_nor_mujoco():
    script = "import sys, wtumi_console.control_client; print(*sys.modules)"
    module_names = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"viser", "mujoco", "wtumi"} & set(module_names.split())
