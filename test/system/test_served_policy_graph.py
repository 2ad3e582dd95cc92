import json
import subprocess
import threading
import time

import pytest
from std_msgs.msg import String

from support.exports import EXPORT_SEED, get_ball_export
from support.live_graphs import WTUMI_COMMAND, ProbeNode, create_unique_namespace, run_in_background
from support.model_servers import make_nearest_neighbor_model, serve_model
from wtumi_core.ros import conversions
from wtumi_core.ros.node import QOS_LATCHED

pytestmark = pytest.mark.live


def test_server_timeout_holds_robot_and_reports_reason(tmp_path_factory):
    directory = get_ball_export(tmp_path_factory)
    namespace = create_unique_namespace()
    model = make_nearest_neighbor_model(directory)
    is_overloaded = threading.Event()

    def predict_slowly(*request):
        time.sleep(1.0 if is_overloaded.is_set() else 0.08)
        return model(*request)

    arguments = [f"namespace:={namespace}", f"policy:={directory}", f"seed:={EXPORT_SEED}", "trials:=1"]
    with (
        serve_model("psi0", predict_slowly) as server,
        run_in_background(*WTUMI_COMMAND, "run", "deploy", f"server:={server}", *arguments),
        ProbeNode(namespace) as probe,
    ):
        ground_truths = probe.collect_messages(String, "sim/truth")
        probe.wait_until(lambda: probe.results or (ground_truths and json.loads(ground_truths[-1].data)["elapsed"] > 2))
        is_overloaded.set()
        (result,) = probe.wait_until(lambda: probe.results)
    assert "did not answer within 0.3 s" in result["reason"]
    assert result["sag_mm"] < 60
    assert result["rotation_deg"] > 5


def test_planner_exits_when_session_changes_to_another_policy(tmp_path_factory):
    directory = get_ball_export(tmp_path_factory)
    namespace = create_unique_namespace()
    with serve_model("psi0", make_nearest_neighbor_model(directory)) as server, ProbeNode(namespace) as probe:
        arguments = [f"namespace:={namespace}", f"policy:={directory}", f"server:={server}"]
        command = ["timeout", "60", *WTUMI_COMMAND, "run", "planner", *arguments]
        session_publisher = probe.node.create_publisher(String, "session", QOS_LATCHED)
        policy_messages = probe.collect_messages(String, "policy", QOS_LATCHED)
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as planner:
            session_publisher.publish(conversions.to_json({"policy": {"task": "ball", "server": server}}))
            probe.wait_until(lambda: policy_messages)
            session_publisher.publish(conversions.to_json({"policy": {"task": "ball", "weights_sha256": "another"}}))
            assert planner.wait() == 1
            assert "was started for policy" in planner.stderr.read()
