"""The reaction of the hardware graph to each fault while a policy controls the arms."""

import pytest

from support.fault_injection import FaultCase, assert_safe_reaction, freeze_node, kill_node
from support.mock_hardware import needs_g1, needs_pico

pytestmark = [pytest.mark.live, needs_g1, needs_pico]
PLAN_DURATION_S = 0.4
TIMEOUT_S = 0.25  # This is the default timeout of sensors and commands.
FAULT_CASES = {
    "freeze planner": FaultCase(freeze_node("planner"), "plans stopped", PLAN_DURATION_S),
    "freeze admittance": FaultCase(freeze_node("admittance"), "hand commands stopped", TIMEOUT_S),
    "kill planner": FaultCase(kill_node("planner"), "plans stopped", PLAN_DURATION_S),
    "kill admittance": FaultCase(kill_node("admittance"), "hand commands stopped", TIMEOUT_S),
    # This case is last, because a test that needs forces after it has to start a new graph.
    "kill force": FaultCase(kill_node("force"), "force stopped", TIMEOUT_S),
}


def test_admittance_rejects_gain_out_of_range(open_graph):
    graph = open_graph("policy")
    assert not graph.set_parameters("admittance", force_gain=10 * graph.node_parameters["admittance"]["force_gain"])


@pytest.mark.parametrize("fault_name", FAULT_CASES)
def test_fault_under_policy_stops_motion_and_keeps_load(open_graph, fault_name):
    assert_safe_reaction(open_graph, "policy", FAULT_CASES[fault_name])
