"""A PICO demonstration on the complete hardware graph."""

import signal
import time
from pathlib import Path

import numpy as np
import pytest

from support.hardware_graph import assert_status
from support.mock_hardware import needs_g1, needs_pico
from wtumi_core import names
from wtumi_data.episodes.loader import read_episodes
from wtumi_force.calibration import threshold_counts
from wtumi_sim.simulator import Simulator
from wtumi_sim.tactile_model import ContactPoint

pytestmark = [pytest.mark.live, needs_g1, needs_pico]
LIFT_HEIGHT_M = 0.02


def lift_and_lower_controllers(graph):
    initial_heights = graph.pico.poses[:2, 2].copy()
    start_time = time.monotonic()
    while (elapsed := time.monotonic() - start_time) < 2:
        graph.pico.poses[:2, 2] = initial_heights + LIFT_HEIGHT_M * np.sin(np.pi * elapsed / 2) ** 2
        graph.spin_for(0.005)


def assert_last_frame_matches_sensors(frames, truth, rig):
    """Compare the recorded palms with the same simulated sensors, read without a serial line, a flip or a bag."""
    simulator = Simulator(rig, truth["seed"])
    for palm, recorded_force in zip(names.PALMS, frames.forces[-1], strict=True):
        pad = simulator.pads[palm]
        counts = pad.read([ContactPoint(*truth["touches"][palm])]) - pad.read([]).astype(float)
        calibration = simulator.calibrations[palm]
        expected_force = calibration.compute_force(threshold_counts(counts, calibration.threshold).sum())
        assert recorded_force == pytest.approx(expected_force, abs=1)
        assert np.corrcoef(counts.ravel(), frames.counts[palm][-1].ravel())[0, 1] > 0.8


def test_pico_demonstration_reads_back_from_bag(open_graph, rig):
    graph = open_graph(require_unused=True)
    assert graph.initial_state == "disabled"
    assert graph.initial_weight == 0
    graph.press_button("A")
    graph.engage_clutch()
    lift_and_lower_controllers(graph)
    assert_status(graph.probe.status, "active", "^start$")
    graph.press_button("B")
    assert_status(graph.probe.status, "holding", "^hold$")
    graph.spin_for(0.7)  # The recorder flushes in this time.

    bag = Path(graph.node_parameters["recorder"]["bag"])
    (episode,) = read_episodes([bag], extra_pads=names.FOREARMS)
    assert episode.status == "ok"
    assert episode.exclusion_reason is None
    assert episode.mode == "teleop"
    assert episode.setup["origin"] == "stand-in"
    frames = episode.frames
    displacements = frames.targets[..., :3] - frames.targets[0, :, :3]
    assert displacements[..., 2].max(axis=0) == pytest.approx([LIFT_HEIGHT_M, LIFT_HEIGHT_M], abs=0.002)
    assert np.abs(displacements[..., :2]).max() < 0.002
    assert (np.ptp(frames.measured[..., 2], axis=0) > 0.01).all()
    assert set(frames.counts) == set(names.PADS)
    assert_last_frame_matches_sensors(frames, graph.ground_truth, rig)
    graph.assert_load_held()


def test_diagnostics_report_rates_rejected_frames_and_sample_age(open_graph):
    diagnostics = open_graph(source=None, require_force=False).initial_diagnostics
    for pad in names.PADS:
        assert float(diagnostics["tactile"][f"{pad}_hz"]) > 0
        assert f"{pad}_rejected" in diagnostics["tactile"]
    assert float(diagnostics["xr"]["sample_age_ms"]) < 1e3
    assert diagnostics["g1"]["fsm"] == "500"


def test_sticks_command_velocity_only_while_active_and_tracked(open_graph):
    graph = open_graph()
    graph.resume_motion()
    graph.pico.axes |= {"left_y": 1.0, "right_x": 1.0}
    graph.probe.wait_until(lambda: graph.robot_report["velocity"] == pytest.approx([0.3, 0, -0.4]))
    graph.signal_node("joint", signal.SIGSTOP)  # The xr node keeps publishing the velocity.
    graph.probe.wait_until(lambda: graph.robot_report["velocity"] == [0, 0, 0], timeout=5)
    graph.signal_node("joint", signal.SIGCONT)
    graph.probe.wait_for_state("holding")
    graph.send_command_and_wait("start")
    graph.spin_for(0.4)
    assert graph.robot_report["velocity"] == [0, 0, 0]  # The sticks have not been centered since the hold.


@pytest.mark.parametrize("node_name", ["episodes", "recorder"])
def test_arms_continue_without_recording_node(open_graph, node_name):
    graph = open_graph(extra_nodes=[node_name])
    graph.resume_motion()
    active_status = graph.probe.status
    graph.signal_node(node_name, signal.SIGSTOP)
    graph.spin_for(0.5)
    graph.signal_node(node_name, signal.SIGKILL)
    graph.assert_load_held()
    assert graph.probe.status == active_status
    graph.resume_motion()
