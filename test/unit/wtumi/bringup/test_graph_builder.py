"""The graphs that the builder makes, and the arguments and files that it rejects."""

import json
import shutil

import pytest

from support.synthetic_bags import write_bag
from wtumi.bringup import parameter_files
from wtumi.bringup.graph import Graph
from wtumi.bringup.graph_builder import build_graph
from wtumi_core.defaults import RIG_FILE
from wtumi_core.errors import WtumiError
from wtumi_planner.checkpoint import BUNDLED_POLICIES_DIRECTORY


def copy_bucket_policy(tmp_path, task_name="bucket", records_admittance=True):
    """Copy the only bundled policy whose task changes the admittance, and return the copy's path as a string."""
    directory = shutil.copytree(BUNDLED_POLICIES_DIRECTORY / "bucket", tmp_path / "policy")
    metadata = json.loads((directory / "policy.json").read_text())
    metadata["task"]["name"] = task_name
    if not records_admittance:
        del metadata["setup"]["admittance"]
    (directory / "policy.json").write_text(json.dumps(metadata))
    return str(directory)


def test_graph_round_trips_through_json(tmp_path):
    graph = build_graph("teleop", {"record": "True", "bag": str(tmp_path / "my bag é"), "namespace": "a/b"})
    assert graph.bag
    assert Graph.from_json(graph.to_json()) == graph


def test_parameter_file_is_parsed_once(tmp_path, monkeypatch):
    path = tmp_path / "user.yaml"
    path.write_text("admittance: {force_gain: 0.002}")
    parsed_paths = []
    read_yaml = parameter_files.read_yaml

    def record_and_read(path, **options):
        parsed_paths.append(path)
        return read_yaml(path, **options)

    monkeypatch.setattr(parameter_files, "read_yaml", record_and_read)
    assert build_graph("deploy", {"config": str(path)}).node_parameters["admittance"]["force_gain"] == 0.002
    assert parsed_paths == [path]


@pytest.mark.parametrize(
    ("original", "replacement", "message"),
    [
        ("format: 1", "format: 2", "reads format 1"),
        ("[0.13, -0.015, 0]", "[130, -15, 0]", "left_palm: xyz"),
        ("link: left_wrist_yaw_link", "link: right_wrist_yaw_link", "link for left_palm"),
        ("kp: [80,", "kp: [70,", "differs from the one that .* was trained for: gains.kp"),
        ("[0.13, -0.015, 0]", "[0.14, -0.015, 0]", "left_palm.xyz"),
    ],
)
def test_rig_must_be_valid_and_match_policy(tmp_path, original, replacement, message):
    path = tmp_path / "rig.yaml"
    path.write_text(RIG_FILE.read_text().replace(original, replacement))
    with pytest.raises(WtumiError, match=message):
        build_graph("deploy", {"rig": str(path)})


@pytest.mark.parametrize(
    ("task_name", "records_admittance", "expected"),
    [
        ("my_bucket.py", True, '{"centroid_gain": 0}'),
        ("bucket", False, '{"centroid_gain": 0}'),
        ("box", False, ""),
    ],
)
def test_real_robot_gets_admittance_of_policy_task(tmp_path, g1_values, task_name, records_admittance, expected):
    policy = copy_bucket_policy(tmp_path, task_name, records_admittance)
    nodes = build_graph("deploy", g1_values | {"from_sim": "true", "policy": policy}).node_parameters
    assert nodes["episodes"]["task_admittance"] == expected
    assert (nodes["admittance"]["centroid_gain"] == 0) == bool(expected)


def test_real_robot_never_runs_task_file_named_by_policy(tmp_path, g1_values):
    policy = copy_bucket_policy(tmp_path, "my_bucket.py", records_admittance=False)
    with pytest.raises(WtumiError, match=r"my_bucket\.py.*task:="):
        build_graph("deploy", g1_values | {"from_sim": "true", "policy": policy})


@pytest.mark.parametrize("mode", ["teleop", "deploy", "replay"])
def test_unknown_task_warns_and_names_simulated_object(tmp_path, capsys, mode):
    values = {
        "teleop": {"task": "box"},
        "deploy": {"policy": copy_bucket_policy(tmp_path, "box")},
        "replay": {"source": str(write_bag(tmp_path / "bag", session={"task": "box"}))},
    }[mode]
    nodes = build_graph(mode, values).node_parameters
    assert nodes["episodes"]["task"] == "box"
    assert nodes["sim"]["task_file"].endswith("ball.py")
    assert "task 'box' has no simulation, so the simulated object is the ball" in capsys.readouterr().err

    assert build_graph(mode, values | {"task": "bucket"}).node_parameters["sim"]["task_file"].endswith("bucket.py")
    assert not capsys.readouterr().err
