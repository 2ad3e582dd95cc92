"""Loading of the node parameters from a user's file."""

import pytest

from wtumi.config import Parameters, find_bundled_policies, load_policy_or_bundled
from wtumi_core.errors import WtumiError
from wtumi_trials.task import BUILT_IN_TASKS, load_task


@pytest.mark.parametrize(
    "content",
    [
        b"/**/admittance:\n  ros__parameters:\n    force_gain: 0.002\n",
        b"admittance:\n  force_gain: 2e-3\n",
        "\ufeff# gains\r\n\r\nAdmittance:\r\n  FORCE_GAIN: '0.002'\r\n".encode(),
        "admittance: {force_gain: .002}".encode("utf-16"),
    ],
)
def test_parameter_file_changes_only_listed_values(tmp_path, parameters, content):
    path = tmp_path / "user.yaml"
    path.write_bytes(content)
    loaded = Parameters.load(path)
    assert loaded.admittance.as_dict() == parameters.admittance.as_dict() | {"force_gain": 0.002}
    assert loaded.joint == parameters.joint


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("admittance: {force_gian: 0.001}", "did you mean 'force_gain'"),
        ("joints: {tf_rate: 5}", "did you mean 'joint'"),
        ("admittance: {force_gain: 1}", "from 0 to 0.01"),
        ("admittance:\n  force_gain: 0,002", "must be a number"),
        ("admittance: {force_gain: .nan}", "must be a number"),
        ("planner: {min_prefix: 2.5}", "must be an integer"),
        ("joint: {grasp_poses: [0, 1]}", "list of 14"),
        ("joint: {tf_rate: 5, tf_rate: 9}", "appears twice"),
        ("joint: [", "not valid YAML"),
        ("just words", "not a parameter file"),
        pytest.param("#" * 200_000, "larger than", id="huge"),
    ],
)
def test_invalid_parameter_file_error_names_file_and_cause(tmp_path, content, message):
    path = tmp_path / "user.yaml"
    path.write_text(content)
    with pytest.raises(WtumiError, match=rf"user\.yaml.*{message}"):
        Parameters.load(path)


def test_warnings_list_receives_each_warning_once_instead_of_stderr(tmp_path, capsys):
    path = tmp_path / "user.yaml"
    path.write_text("/other_robot/joint: {ros__parameters: {max_force: 10.0}}")
    warnings = []
    for _ in range(2):
        Parameters.load(path, warnings=warnings)
    assert warnings == [f"{path}: /other_robot/joint matches no node in namespace /, and is ignored"]
    assert not capsys.readouterr().err


def test_bundled_policies_record_admittance_of_built_in_tasks():
    """A real robot's graph relies on this, because it cannot load a task without MuJoCo."""
    assert set(find_bundled_policies()) == set(BUILT_IN_TASKS)
    for name in BUILT_IN_TASKS:
        assert load_policy_or_bundled(None, name).admittance == load_task(name).admittance
