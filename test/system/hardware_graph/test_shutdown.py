"""Ctrl-C on the nodes that control the arms."""

import signal

import pytest

from support.mock_hardware import needs_g1, needs_pico

pytestmark = [pytest.mark.live, needs_g1, needs_pico]


def test_ctrl_c_keeps_load_but_releases_control_of_unloaded_arms(open_graph):
    graph = open_graph(source=None, require_force=False)
    graph.is_reusable = False  # This test releases the ball.
    probe = graph.probe
    graph.return_to_holding()
    for node_name in ("joint", "g1"):
        assert graph.signal_node(node_name, signal.SIGINT) == 0
    graph.assert_load_held()

    graph.start_nodes(["g1", "joint"], require_ok=False)
    probe.wait_until(lambda: probe.status["state"] == "disabled" and probe.status["gripping"])
    assert graph.send_command_and_wait("enable") == "holding"
    graph.assert_load_held()
    assert "release first" in probe.call_service("disable").message

    graph.send_command_and_wait("release")
    assert not probe.status["gripping"], probe.status
    assert graph.signal_node("g1", signal.SIGINT) == 0
    probe.wait_until(lambda: graph.robot_report["weight"] == 0, timeout=5)
