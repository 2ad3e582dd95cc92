"""The calibration's file, and the poses that it gives for a scripted person."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest

from support.person import ScriptedPerson, calibrate_chest, to_transform
from wtumi_core.errors import WtumiError
from wtumi_xr.human.chest_calibration import ChestCalibration, PalmLocator, compute_flat_palm_error

SEED = 90_000


def get_released_path(commit):
    """Return the file that `commit` wrote for the scripted person of `SEED`."""
    return Path(__file__).parents[3] / "data" / "released" / commit / "devices" / "chest.json"


@pytest.mark.parametrize("commit", ["01ef900", "2a1b61b"])
def test_released_file_locates_palms_and_is_saved_unchanged(rig, tmp_path, commit):
    calibration = ChestCalibration.load(get_released_path(commit))
    person = ScriptedPerson(rig, SEED)
    palm_poses = PalmLocator(rig, calibration).compute_palm_poses(person.get_tracked_poses(noise=0))
    assert (person.compute_pose_errors(palm_poses) < (5, 2)).all()
    calibration.save(tmp_path / "chest.json", replace=False)
    assert (tmp_path / "chest.json").read_text() == get_released_path(commit).read_text()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": 2}, "format"),
        ({"reference": "plates"}, "did you mean 'plate'"),
        ({"tip": [0] * 6}, "did you mean 'tips'"),
        ({"tips": [0] * 5}, "tips"),
        ({"up": [0, 0, float("nan")]}, "up"),
        ({"plate": [0] * 7}, "not a unit quaternion"),
    ],
)
def test_load_names_cause_of_invalid_file(tmp_path, changes, message):
    path = tmp_path / "chest.json"
    path.write_text(json.dumps(json.loads(get_released_path("2a1b61b").read_text()) | changes))
    with pytest.raises(WtumiError, match=rf"chest\.json.*{message}.*wtumi calibrate chest"):
        ChestCalibration.load(path)


def test_flat_palm_reveals_wrong_griptac_rotation_and_its_correction(rig):
    left_griptac, right_griptac = rig.griptacs
    wrong_griptac = dataclasses.replace(left_griptac, palm_rpy=(np.pi / 2 + 0.5, 0, 0))
    wrong_rig = dataclasses.replace(rig, griptacs=(wrong_griptac, right_griptac))
    person = ScriptedPerson(rig, SEED)
    person.lay_palm_flat(0)
    locator = PalmLocator(wrong_rig, calibrate_chest(rig, SEED))
    left_pose, _ = locator.compute_palm_poses(person.get_tracked_poses())
    angle, corrected_rpy = compute_flat_palm_error(wrong_rig, 0, left_pose)
    assert angle == pytest.approx(0.5, abs=0.03)
    assert corrected_rpy == pytest.approx(left_griptac.palm_rpy, abs=0.03)


def test_torso_pose_follows_walking_person(rig):
    person = ScriptedPerson(rig, SEED)
    person.walk_in_circle(1.3)
    locator = PalmLocator(rig, calibrate_chest(rig, SEED))
    error = person.torso.inv() * to_transform(locator.compute_torso_pose(person.get_tracked_poses(noise=0)))
    assert np.linalg.norm(error.translation) < 0.01
    assert error.rotation.magnitude() < np.radians(2)
