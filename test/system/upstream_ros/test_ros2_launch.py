"""The launch files under `ros2 launch`: their arguments, their default behavior and their inclusion by other files."""

import json
import subprocess

import pytest

from support.live_graphs import ProbeNode, create_unique_namespace, format_assignments, run_in_background
from wtumi.bringup.launch_arguments import ARGUMENTS
from wtumi_core.defaults import PARAMETER_FILE

pytestmark = pytest.mark.live
PARENT_LAUNCH_FILE = """
<launch>
  <arg name="namespace" default="{namespace}"/>
  <arg name="use_namespace" default="True"/>
  <arg name="device" default="/dev/video0"/>
  <arg name="domain_id" default="3"/>
  <arg name="use_sim_time" default="False"/>
  <group>
    <push_ros_namespace namespace="$(var namespace)"/>
    <set_remap from="/tf" to="/{namespace}/shared_tf"/>
    <include file="$(find-pkg-share wtumi)/launch/teleop.launch.py"><arg name="trials" value="0"/></include>
    <executable cmd="sh {script} $(var robot no)"/>
  </group>
</launch>
"""


def assert_first_trial_succeeds(probe):
    assert probe.wait_until(lambda: probe.results)[0]["success"]


@pytest.mark.parametrize("mode", ARGUMENTS)
def test_show_args_describes_every_argument(ros2, mode):
    output = subprocess.check_output([*ros2, "launch", "wtumi", f"{mode}.launch.py", "--show-args"], text=True)
    for name, argument in ARGUMENTS[mode].items():
        assert f"'{name}'" in output
        assert argument.description in output


@pytest.mark.parametrize(
    ("argument", "message"), [("shadwo:=true", "did you mean 'shadow'"), ("policy:=nowhere", "is not a policy")]
)
def test_invalid_argument_fails_before_any_node_starts(ros2, argument, message):
    process = subprocess.run([*ros2, "launch", "wtumi", "deploy.launch.py", argument], capture_output=True, text=True)
    output = process.stdout + process.stderr
    assert process.returncode == 1
    assert message in output
    assert "Traceback" not in output
    assert "started" not in output


def test_describe_finds_required_ros_packages(ros2):
    subprocess.run([*ros2, "run", "wtumi", "describe", "--check-packages"], check=True)


def test_default_teleop_is_recorded_by_ros2_bag(ros2, private_domain, tmp_path, wtumi):
    with (
        run_in_background(*ros2, "bag", "record", "-a", "-o", tmp_path / "bag"),
        run_in_background(*ros2, "launch", "wtumi", "teleop.launch.py"),
        ProbeNode("/") as probe,
    ):
        assert_first_trial_succeeds(probe)
        probe.wait_for_state("ready")
    episode = wtumi("data", "inspect", tmp_path / "bag")["episodes"][0]
    assert (episode["status"], episode["mode"]) == ("ok", "teleop")
    assert round(episode["duration_s"]) == 15


def test_default_deploy_succeeds(ros2, private_domain):
    with run_in_background(*ros2, "launch", "wtumi", "deploy.launch.py"), ProbeNode("/") as probe:
        assert_first_trial_succeeds(probe)


def test_replay_of_corrected_human_episode_succeeds(ros2, private_domain, tmp_path, wtumi):
    bag = tmp_path / "bag"
    wtumi("collect", "--mode", "human", "--episodes", 1, "--seed", 90_100, "-o", bag)
    wtumi("correct", "apply", bag, "--method", "stiffness")
    with run_in_background(*ros2, "launch", "wtumi", "replay.launch.py", f"source:={bag}"), ProbeNode("/") as probe:
        assert_first_trial_succeeds(probe)


def test_deploy_records_in_namespace_on_simulated_time(ros2, private_domain, tmp_path, wtumi):
    namespace = create_unique_namespace()
    arguments = format_assignments(namespace=namespace, use_sim_time="true", record="true", bag=tmp_path / "bag")
    with run_in_background(*ros2, "launch", "wtumi", "deploy.launch.py", *arguments), ProbeNode(namespace) as probe:
        assert_first_trial_succeeds(probe)
        probe.wait_for_state("ready")
    episode = wtumi("data", "inspect", tmp_path / "bag")["episodes"][0]
    assert (episode["status"], episode["mode"]) == ("ok", "deploy")


def test_included_launch_file_uses_parent_namespace_and_leaves_scope_unchanged(ros2, tmp_path, monkeypatch):
    namespace = create_unique_namespace()
    output_file = tmp_path / "scope.txt"
    script = tmp_path / "print_scope.sh"
    script.write_text(f"echo robot=$1 threads=$OMP_NUM_THREADS peers=$ROS_STATIC_PEERS > {output_file}")
    parent_file = tmp_path / "teleop.launch.xml"
    parent_file.write_text(PARENT_LAUNCH_FILE.format(namespace=namespace, script=script))
    monkeypatch.setenv("ROS_STATIC_PEERS", "127.0.0.1")
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    with run_in_background(*ros2, "launch", parent_file), ProbeNode(namespace) as probe:
        probe.wait_for_state("holding")
        probe.wait_until(lambda: probe.node.count_publishers("shared_tf"))
    assert output_file.read_text().split() == ["robot=no", "threads=3", "peers=127.0.0.1"]


def test_parameter_dump_of_standalone_node_is_valid_config(ros2, tmp_path):
    namespace = create_unique_namespace()
    dump_file = tmp_path / "dump.yaml"
    node_command = [*ros2, "run", "wtumi_admittance", "admittance", "--ros-args", "-r", f"__ns:=/{namespace}"]
    dump_command = [*ros2, "param", "dump", f"/{namespace}/admittance", "--no-daemon"]
    with run_in_background(*node_command, "--params-file", PARAMETER_FILE, "-p", "force_gain:=0.002"):
        dump_file.write_bytes(subprocess.check_output([*dump_command, "--spin-time", "3", "--timeout", "20"]))
    arguments = format_assignments(namespace=namespace, config=dump_file)
    graph = json.loads(subprocess.check_output([*ros2, "run", "wtumi", "describe", "deploy", *arguments]))
    assert graph["nodes"]["admittance"]["force_gain"] == 0.002
