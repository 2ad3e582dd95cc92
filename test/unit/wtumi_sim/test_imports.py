import subprocess
import sys

OPTIONAL_MODULES = {"trimesh", "fast_simplification", "PIL", "av", "matplotlib", "grpc"}

SIMULATION_SCRIPT = """
import sys

import wtumi_sim.human_simulator
import wtumi_sim.mock.pico_service
import wtumi_sim.node
import wtumi_trials.demonstrators.human
import wtumi_trials.demonstrators.initial_grasp
import wtumi_trials.demonstrators.teleoperator
from wtumi_core.defaults import RIG_FILE
from wtumi_core.rig import Rig
from wtumi_sim.simulator import Simulator
from wtumi_trials.task import load_task

simulator = Simulator(Rig.load(RIG_FILE), 0, object_spec=load_task("pillow").thing)
simulator.present_object()
simulator.step()
simulator.get_truth()
print(*sys.modules)
"""


def test_simulation_imports_no_rendering_library_or_grpc():
    imported_modules = subprocess.check_output([sys.executable, "-c", SIMULATION_SCRIPT], text=True).split()
    assert "mujoco" in imported_modules
    assert not OPTIONAL_MODULES.intersection(imported_modules)
