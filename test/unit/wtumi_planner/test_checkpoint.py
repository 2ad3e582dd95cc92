import dataclasses
import json
import shutil

import pytest

from wtumi_core.errors import WtumiError
from wtumi_planner.checkpoint import BUNDLED_POLICIES_DIRECTORY, PolicyCheckpoint
from wtumi_planner.migrations import POLICY_FORMAT


@pytest.fixture
def policy_directory(policy, tmp_path):
    return shutil.copytree(policy.directory, tmp_path / "policy")


@pytest.mark.parametrize("directory", sorted(BUNDLED_POLICIES_DIRECTORY.iterdir()), ids=lambda path: path.name)
def test_bundled_policy_is_small_and_saved_at_current_format(directory, tmp_path):
    assert sum(path.stat().st_size for path in directory.iterdir()) < 8e6
    dataclasses.replace(PolicyCheckpoint.load(directory), directory=tmp_path).save()
    assert (tmp_path / "policy.json").read_text() == (directory / "policy.json").read_text()


@pytest.mark.parametrize("text", ["{", "[]", "{}"])
def test_load_rejects_damaged_metadata(policy_directory, text):
    (policy_directory / "policy.json").write_text(text)
    with pytest.raises(WtumiError, match="damaged"):
        PolicyCheckpoint.load(policy_directory)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda content: content.update(format=POLICY_FORMAT + 1), f"format {POLICY_FORMAT + 1}"),
        (lambda content: content.pop("statistics"), "statistics"),
        (lambda content: content.update(setup=3), "setup"),
        (lambda content: content["model"].update(width=4), "width is 4"),
        (lambda content: content["model"].update(backbone="gan"), "backbone 'gan'"),
        (lambda content: content["task"].update(walk=True), "did you mean 'walks'"),
        (lambda content: content["statistics"]["pose_mean"].pop(), "pose_mean"),
    ],
)
def test_load_names_invalid_value(policy_directory, edit, message):
    path = policy_directory / "policy.json"
    content = json.loads(path.read_text())
    edit(content)
    path.write_text(json.dumps(content))
    with pytest.raises(WtumiError, match=rf"policy\.json.*{message}"):
        PolicyCheckpoint.load(policy_directory)


def test_load_rejects_truncated_weights(policy, policy_directory):
    (policy_directory / "weights.safetensors").write_bytes(policy.weights_path.read_bytes()[:-4])
    with pytest.raises(WtumiError, match="not the file"):
        PolicyCheckpoint.load(policy_directory)
