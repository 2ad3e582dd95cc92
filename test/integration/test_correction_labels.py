"""`wtumi correct train` and `wtumi correct apply`, and the labels that they produce."""

import dataclasses
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from support.bag_checks import read_file_contents
from support.synthetic_bags import TARGET_OFFSET, write_bag
from wtumi.config import get_rig_path
from wtumi_core.errors import WtumiError
from wtumi_correction.labels import attach_labels
from wtumi_correction.learning.trainer import train_correction
from wtumi_correction.methods import create_corrector
from wtumi_data.episodes.loader import read_episodes

MARKERS = ((0.0, "start"), (1.0, "stop"), (1.1, "start"), (2.0, "stop"))
APPLY_CONSTANT = ("correct", "apply", "--method", "constant")


def read_labeled_episodes(path):
    return list(attach_labels(read_episodes([path])))


@pytest.fixture(scope="module")
def bags_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("bags")
    write_bag(directory / "teleop", markers=MARKERS)
    write_bag(directory / "human", markers=MARKERS, session={"mode": "human"})
    return directory


@pytest.fixture
def human_bag(bags_directory, tmp_path):
    return shutil.copytree(bags_directory / "human", tmp_path / "human")


@pytest.fixture(scope="module")
def correction_directory(bags_directory, rig, parameters, tmp_path_factory):
    directory = tmp_path_factory.mktemp("correction")
    train_correction(read_episodes([bags_directory]), rig, parameters.joint, "paper", directory, steps=40)
    return directory


def test_seed_determines_weights_and_output_is_never_overwritten(bags_directory, wtumi, tmp_path):
    command = ["correct", "train", bags_directory / "teleop", "--form", "teleop", "--steps", 2]
    weights = {}
    for name, seed in (("first", 1), ("repeated", 1), ("other", 2)):
        report = wtumi(*command, "--seed", seed, "-o", tmp_path / name)
        assert report["held_out"]["constant"]["pose_mm"] < 0.5
        weights[name] = (tmp_path / name / "weights.safetensors").read_bytes()
    assert weights["repeated"] == weights["first"]
    assert weights["other"] != weights["first"]
    original_contents = read_file_contents(tmp_path)
    assert "exists" in wtumi(*command, "-o", tmp_path / "first", fails=True)
    assert read_file_contents(tmp_path) == original_contents


def test_learned_labels_reproduce_offset_and_leave_bag_unchanged(human_bag, correction_directory, wtumi, rig):
    original_contents = read_file_contents(human_bag)
    (result,) = wtumi("correct", "apply", human_bag, "--correction", correction_directory)["labels"]
    assert result["path"] == f"{human_bag}.labels.safetensors"
    assert result["episodes"] == 2
    assert read_file_contents(human_bag) == original_contents
    for episode in read_labeled_episodes(human_bag):
        translations = episode.frames.targets[..., :3] - episode.frames.measured[..., :3]
        assert np.abs(translations - TARGET_OFFSET).max() < 0.004
        assert episode.setup == {key: rig.get_setup("sim")[key] for key in ("gains", "rig")}


def test_corrector_rejects_other_task_and_grid(human_bag, correction_directory, rig, parameters):
    episode = next(read_episodes([human_bag]))
    compute_targets = create_corrector("learned", rig, parameters.joint, correction_directory)
    with pytest.raises(WtumiError, match="task is pillow"):
        compute_targets(dataclasses.replace(episode, task="pillow"))
    arrays = dataclasses.replace(episode.frames, counts=episode.frames.counts | {"chest": np.zeros((50, 4, 4))})
    with pytest.raises(WtumiError, match=r"grids\.chest"):
        compute_targets(dataclasses.replace(episode, frames=arrays))


def test_apply_rejects_other_gains(human_bag, correction_directory, wtumi, tmp_path):
    rig_path = tmp_path / "rig.yaml"
    rig_path.write_text(get_rig_path(None).read_text().replace("[80, 80", "[90, 80"))
    message = wtumi("correct", "apply", human_bag, "--correction", correction_directory, "--rig", rig_path, fails=True)
    assert "gains.kp" in message
    assert not list(tmp_path.glob("*.labels.*"))


@pytest.mark.parametrize(
    ("changes", "expected_message"),
    [
        ({"format": 2}, "format 2"),
        ({"form": "teleop"}, "do not fit"),
        ({"setup": 3}, "damaged"),
        ({"weights_sha256": ""}, "not the file"),
    ],
)
def test_apply_rejects_invalid_checkpoint(human_bag, correction_directory, wtumi, tmp_path, changes, expected_message):
    directory = shutil.copytree(correction_directory, tmp_path / "copy")
    metadata_path = directory / "correction.json"
    metadata_path.write_text(json.dumps(json.loads(metadata_path.read_text()) | changes))
    assert expected_message in wtumi("correct", "apply", human_bag, "--correction", directory, fails=True)
    assert not list(tmp_path.glob("*.labels.*"))


def test_apply_explains_invalid_options_and_bags(human_bag, bags_directory, wtumi):
    for arguments, expected_message in [
        ([human_bag], "give --correction"),
        ([human_bag, "--correction", human_bag], "is not a correction"),
        ([human_bag, "--correction", human_bag, "--method", "constant"], "one or the other"),
        ([human_bag, "--method", "stiffness", "--offset", 0.01], "--offset goes only"),
        ([bags_directory / "teleop", "--method", "constant"], "its mode is teleop"),
    ]:
        assert expected_message in wtumi("correct", "apply", *arguments, fails=True)


def test_labels_are_replaced_only_on_request_and_can_be_renamed_with_bag(human_bag, wtumi, tmp_path):
    with pytest.raises(WtumiError, match="no labels"):
        read_labeled_episodes(human_bag)
    wtumi(*APPLY_CONSTANT, human_bag / "human.mcap")
    original_contents = read_file_contents(tmp_path)
    assert "--replace" in wtumi(*APPLY_CONSTANT, human_bag, "--offset", 0.02, fails=True)
    assert read_file_contents(tmp_path) == original_contents
    wtumi(*APPLY_CONSTANT, human_bag / "metadata.yaml", "--offset", 0.02, "--replace")
    assert read_file_contents(tmp_path).keys() == original_contents.keys()

    renamed_bag = human_bag.rename(tmp_path / "take.2")
    (tmp_path / "human.labels.safetensors").rename(tmp_path / "take.2.labels.safetensors")
    for name in ("", "metadata.yaml", "human.mcap"):
        arrays = read_labeled_episodes(renamed_bag / name)[1].frames
        distances = np.linalg.norm((arrays.targets - arrays.measured)[10:-10, :, :3], axis=2)
        assert distances == pytest.approx(0.02, abs=3e-4)


@pytest.mark.parametrize(
    ("file_name", "labels_stem"),
    [("take.mcap", "human/take.mcap"), ("take_0.mcap", "human/take_0.mcap"), ("human_0.mcap", "human")],
)
@pytest.mark.parametrize("argument", ["file", "directory"])
def test_bag_without_metadata_finds_its_labels(argument, file_name, labels_stem, human_bag, wtumi, tmp_path):
    (human_bag / "metadata.yaml").unlink()
    file = (human_bag / "human.mcap").rename(human_bag / file_name)
    wtumi(*APPLY_CONSTANT, file if argument == "file" else human_bag)
    assert (tmp_path / f"{labels_stem}.labels.safetensors").is_file()
    for path in (file, human_bag):
        assert read_labeled_episodes(path)[0].frames.targets is not None


def test_apply_rejects_part_of_split_bag(human_bag, wtumi):
    part = shutil.copy(human_bag / "human.mcap", human_bag / "human_1.mcap")
    assert "give the bag's directory" in wtumi(*APPLY_CONSTANT, part, fails=True)


def test_labels_attach_only_to_their_own_successful_human_episode(human_bag, wtumi):
    wtumi(*APPLY_CONSTANT, human_bag)
    first, second = read_episodes([human_bag])
    with pytest.raises(WtumiError, match="other data"):
        list(attach_labels([dataclasses.replace(second, frames=first.frames)]))
    ineligible_episodes = [dataclasses.replace(first, mode="deploy"), dataclasses.replace(first, reason="failed")]
    assert [episode.frames.targets for episode in attach_labels(ineligible_episodes)] == [None, None]


def test_damaged_labels_are_rejected(human_bag, wtumi):
    path = Path(wtumi(*APPLY_CONSTANT, human_bag)["labels"][0]["path"])
    episodes = list(read_episodes([human_bag]))
    original = path.read_bytes()
    with_flipped_bit = bytearray(original)
    with_flipped_bit[-9] ^= 1
    for content, expected_message in [
        (original[:-9], "damaged"),
        (with_flipped_bit, "checksum"),
        (safetensors.numpy.save({"0": np.zeros(1)}), "damaged"),
        (safetensors.numpy.save({}, {"labels": '{"format": 2}'}), "format 2"),
    ]:
        path.write_bytes(content)
        with pytest.raises(WtumiError, match=expected_message):
            list(attach_labels(episodes))


def test_stiffness_method_imports_neither_torch_nor_matplotlib(human_bag):
    script = (
        "import sys; from wtumi.cli.main import main; "
        "sys.exit(main(sys.argv[1:]) or ', '.join({'torch', 'matplotlib'} & sys.modules.keys()) or 0)"
    )
    subprocess.run([sys.executable, "-c", script, "correct", "apply", human_bag, "--method", "stiffness"], check=True)
    assert read_labeled_episodes(human_bag)[0].frames.targets.shape == (50, 2, 7)
