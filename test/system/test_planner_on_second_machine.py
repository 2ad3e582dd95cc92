"""Two network namespaces, joined by a virtual cable, stand for two machines."""

import json
from pathlib import Path

import pytest

from support.network_namespaces import run_isolated, skip_without_namespaces
from wtumi_planner.onnx.cache import prepare_onnx_models

TEST_DIRECTORY = Path(__file__).parents[1]
# The clock of the second machine is 100 s ahead.
TWO_MACHINE_SCRIPT = """
unset FASTRTPS_DEFAULT_PROFILES_FILE ROS_AUTOMATIC_DISCOVERY_RANGE
unshare --net sleep 999 & far=$!
sleep 0.3
ip link add near type veth peer name far netns $far
ip addr add 10.0.0.1/24 dev near; ip link set near up; ip route add default dev near
nsenter -t $far -n sh -c 'ip link set lo up; ip addr add 10.0.0.2/24 dev far; ip link set far up'
nsenter -t $far -n ip route add default dev far
nsenter -t $far -n "$0" -c '
import runpy, sys, time
from wtumi_core.ros.node import WtumiNode
WtumiNode.now = lambda self: time.time() + 100
sys.argv[1:] = ["run", "planner", "network:=lan", "namespace:=two"]
runpy.run_module("wtumi", run_name="__main__")' &
"$0" -m wtumi run deploy network:=lan namespace:=two planner:=elsewhere trials:=1 seed:=90400 &
cd "$1"; "$0" -c '
import json
from std_msgs.msg import String
from support.live_graphs import ProbeNode
with ProbeNode("two") as probe:
    ground_truths = probe.collect_messages(String, "sim/truth")
    probe.wait_until(lambda: probe.results or ground_truths and json.loads(ground_truths[-1].data)["elapsed"] > 4, 90)
    print(probe.results or ground_truths[-1].data)'
"""


@pytest.mark.live
def test_planner_on_second_machine_rotates_ball(policy):
    skip_without_namespaces()
    prepare_onnx_models(policy)
    ground_truth = json.loads(run_isolated(TWO_MACHINE_SCRIPT, TEST_DIRECTORY))
    assert ground_truth["rotation_deg"] > 30
    assert ground_truth["sag_mm"] < 60
