"""Simulated tasks in live graphs."""

import pytest

from support.live_graphs import WTUMI_COMMAND, ProbeNode, create_unique_namespace, run_in_background
from support.simulation import get_human_bag

pytestmark = pytest.mark.live


def test_deploy_graph_follows_partner_with_beam():
    namespace = create_unique_namespace()
    arguments = (f"namespace:={namespace}", "task:=beam", "trials:=1", "seed:=90001", "use_sim_time:=true", "speed:=2")
    with run_in_background(*WTUMI_COMMAND, "run", "deploy", *arguments), ProbeNode(namespace) as probe:
        (result,) = probe.wait_until(lambda: probe.results, 180)
    assert result["success"]
    assert result["followed_m"] > 2


def test_replay_graph_replays_episode_with_recorded_seed(tmp_path_factory):
    bag = get_human_bag(tmp_path_factory.getbasetemp())
    namespace = create_unique_namespace()
    arguments = (f"source:={bag}", "episode:=1", f"namespace:={namespace}", "use_sim_time:=true", "speed:=3")
    with run_in_background(*WTUMI_COMMAND, "run", "replay", *arguments), ProbeNode(namespace) as probe:
        result = probe.wait_until(lambda: probe.results)[0]
    assert result["success"]
    assert result["seed"] == 90101
