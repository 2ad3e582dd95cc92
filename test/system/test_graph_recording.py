"""The bags that a simulated graph records with `record:=true`."""

import resource
import subprocess

import pytest
from geometry_msgs.msg import PoseStamped

from support.live_graphs import (
    WTUMI_COMMAND,
    ProbeNode,
    create_unique_namespace,
    format_assignments,
    run_graph,
    run_wtumi,
)
from wtumi_core import names
from wtumi_core.ros.conversions import get_stamp
from wtumi_data.episodes.loader import read_episodes

pytestmark = pytest.mark.live


def test_recording_on_simulated_time_has_usable_and_discarded_episodes(tmp_path, wtumi):
    namespace = create_unique_namespace()
    bag = tmp_path / "bag"
    with (
        run_graph("teleop", namespace=namespace, use_sim_time=True, speed=2, trials=2, record=True, bag=bag),
        ProbeNode(namespace) as probe,
    ):
        assert probe.wait_until(lambda: probe.results)[0]["success"]
        probe.wait_for_state("grasped")
        probe.wait_for_state("active")
        assert probe.status["stamp"] < 60  # The stamp counts simulated seconds, not those of the wall clock.
        assert probe.call_service("discard").success
        assert probe.call_service("stop").success
        assert "stopped" in probe.wait_until(lambda: probe.results[1:])[0]["reason"]
    finished, discarded = wtumi("data", "inspect", bag)["episodes"]
    assert finished["status"] == "ok"
    assert finished["duration_s"] == pytest.approx(15, abs=0.2)
    assert min(finished["mean_force_n"].values()) > 2
    assert (discarded["status"], discarded["success"]) == ("discarded", False)
    assert wtumi("eval", "--bag", bag)["success_rate"] == 1


def test_killed_recording_loses_less_than_one_second(tmp_path):
    namespace = create_unique_namespace()
    bag = tmp_path / "bag"
    arguments = format_assignments(namespace=namespace, trials=0, record=True, bag=bag)
    with subprocess.Popen([*WTUMI_COMMAND, "run", "teleop", *arguments]) as process, ProbeNode(namespace) as probe:
        try:
            poses = probe.collect_messages(PoseStamped, names.MEASURED_POSE_TOPIC.format("left"))

            def stay_in_state(seconds):
                end_time = probe.status["stamp"] + seconds
                probe.wait_until(lambda: poses and get_stamp(poses[-1]) > end_time)

            probe.wait_for_state("holding")
            stay_in_state(2)  # The recorder discovers the topics in this time.
            for command, state, seconds in (("start", "active", 1), ("hold", "holding", 0), ("start", "active", 2)):
                assert probe.call_service(command).success
                probe.wait_for_state(state)
                stay_in_state(seconds)
        finally:
            process.kill()
    finished, interrupted = read_episodes([bag])
    assert finished.status == "ok"
    assert interrupted.status == "interrupted"
    assert interrupted.duration > 1


def test_write_error_ends_graph_without_traceback(tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    arguments = format_assignments(namespace=create_unique_namespace(), record=True)
    process = run_wtumi("run", "teleop", *arguments, cwd=tmp_path, preexec_fn=limit_file_size)
    assert process.returncode == 1
    assert "cannot write" in process.stderr
    assert "Traceback" not in process.stderr
