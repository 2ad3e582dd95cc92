"""Which entries of a user's parameter file apply to a graph. rclpy is the reference for name matching."""

import pytest
import rclpy
import yaml
from hypothesis import given
from hypothesis import strategies as st

from wtumi.bringup.graph_builder import build_graph
from wtumi.bringup.parameter_files import Scope
from wtumi.config import Parameters
from wtumi_core.device_config import DeviceDirectory
from wtumi_core.errors import WtumiError

TWO_ROBOTS = """
/left_robot/joint: {ros__parameters: {max_force: 10.0}}
/right_robot/joint: {ros__parameters: {max_force: 18.0}}
"""
TOKENS = st.lists(st.sampled_from(["a", "A", "b", "*", "**"]), max_size=2)
PATTERNS = st.tuples(TOKENS, st.sampled_from(["joint", "joint", "*", "**"]), st.booleans())


@pytest.fixture
def write_config(tmp_path):
    def write_file(text):
        path = tmp_path / "user.yaml"
        path.write_text(text)
        return path

    return write_file


@pytest.fixture(scope="module")
def scratch_file(tmp_path_factory):
    return tmp_path_factory.mktemp("parameters") / "generated.yaml"


@pytest.fixture(scope="module")
def ros_context():
    context = rclpy.Context()
    context.init(args=[])
    yield context
    context.shutdown()


@given(
    st.lists(PATTERNS, min_size=1, max_size=3, unique_by=lambda pattern: str(pattern[:2])),
    st.sampled_from(["/", "/a", "/a/b"]),
)
def test_node_names_match_as_in_rclpy(scratch_file, ros_context, patterns, namespace):
    content = {}
    for index, (tokens, node, is_nested) in enumerate(patterns):
        section = {"ros__parameters": {"max_force": 1.0 + index}}
        if is_nested and tokens and "/" + "/".join(tokens) not in content:
            content["/" + "/".join(tokens)] = {node: section}
        else:
            content.setdefault("/" + "/".join([*tokens, node]), {}).update(section)
    scratch_file.write_text(yaml.safe_dump(content, sort_keys=False))
    arguments = ["--ros-args", "--params-file", str(scratch_file)]
    node = rclpy.create_node("joint", namespace=namespace, context=ros_context, cli_args=arguments)
    expected = node.declare_parameter("max_force", 19.5).value
    node.destroy_node()
    assert Parameters.load(scratch_file, scope=Scope(namespace)).joint.max_force == expected


@pytest.mark.parametrize(
    ("namespace", "max_force"), [("left_robot", 10), ("right_robot", 18), ("other", 19.5), ("", 19.5)]
)
def test_each_namespace_gets_its_own_limits(write_config, capsys, namespace, max_force):
    graph = build_graph("teleop", {"namespace": namespace, "config": str(write_config(TWO_ROBOTS))})
    assert graph.node_parameters["joint"]["max_force"] == max_force
    assert "matches no node in namespace" in capsys.readouterr().err


@pytest.mark.parametrize(
    "text",
    [
        "/**: {ros__parameters: {force_gain: 0.002, robot_description: a}}",
        "admittance: {force_gain: 0.002}",
        "lab: {admittance: {force_gain: 0.002}}",
        "/lab/admittance: {ros__parameters: {force_gain: 0.002, use_sim_time: false, qos_overrides: {/a: {depth: 1}}}}",
        "/camera: {ros__parameters: {rate: 30}}\n/*/admittance: {ros__parameters: {force_gain: 0.002}}",
    ],
)
def test_common_file_layouts_are_accepted(write_config, text):
    assert Parameters.load(write_config(text), scope=Scope("/lab")).admittance.force_gain == 0.002


@pytest.mark.parametrize("mode", ["teleop", "deploy"])
def test_dump_of_every_node_builds_identical_graph(write_config, capsys, mode):
    graph = build_graph(mode, {"console": "true"})
    dump = {
        f"/{name}": {"ros__parameters": {**values, "use_sim_time": False}}
        for name, values in graph.node_parameters.items()
    }
    assert build_graph(mode, {"console": "true", "config": str(write_config(yaml.safe_dump(dump)))}) == graph
    assert not capsys.readouterr().err


def test_driver_limits_apply_only_to_named_driver(write_config):
    path = write_config("/g1: {ros__parameters: {ramp_time: 3.0, max_tilt: 0.3}}")
    real_parameters = Parameters.load(path, scope=Scope(driver_node="g1"))
    assert real_parameters.driver.ramp_time == 3.0
    assert real_parameters.g1.max_tilt == 0.3
    assert Parameters.load(path).driver.ramp_time == 2.0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("/**: {ros__parameters: {max_forse: 5.0}}", "did you mean 'max_force'"),
        ("/**/joints: {ros__parameters: {max_force: 5.0}}", "did you mean 'joint'"),
        ("/**/joint: {ros__parameters: {force_gain: 0.001}}", "unknown key 'force_gain'"),
        ("/**/joint: {ros__parameters: {shadow: true}}", "sets shadow of joint"),
        ("/**/sim: {ros__parameters: {max_joint_speed: 1.0}}", "sets max_joint_speed of sim"),
        ("driver: {max_joint_speed: 0.5}", "unknown key 'max_joint_speed'"),
        ("planner: {shadow: true}", "unknown key 'shadow'"),
        ("max_force: 5", "must be a node"),
        ("&a {b: *a}", "nested more than"),
    ],
)
def test_limit_that_would_not_apply_is_rejected(write_config, text, message):
    with pytest.raises(WtumiError, match=message):
        build_graph("deploy", {"config": str(write_config(text))})


def test_number_with_leading_zero_is_decimal(write_config):
    assert Parameters.load(write_config("joint: {max_force: 010}")).joint.max_force == 10


def test_sensor_name_keeps_leading_zeros(tmp_path, rig):
    (tmp_path / "pads.yaml").write_text(
        "format: 1\npads:\n"
        "  left_palm: {model: sensx160, port: a, sensor: 01234567}\n"
        "  right_palm: {model: sensx160, port: b, sensor: 7654321}\n"
        "  chest: {model: sensx187, port: c, sensor: 0x1F}\n"
    )
    assert [config.sensor for config in DeviceDirectory(tmp_path).load_pads(rig).values()] == [
        "01234567",
        "7654321",
        "0x1F",
    ]
