"""A bag, labels, annotations and a correction that commit 2a1b61b wrote.

The bag holds one second of a simulated human demonstration, divided into two episodes. The expected values are what
that commit read from these files.
"""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from wtumi.api.episodes import load_episodes
from wtumi_correction.checkpoint import CorrectionCheckpoint
from wtumi_correction.labels import Labels, compute_fingerprint
from wtumi_correction.methods import create_corrector
from wtumi_data.episodes.annotations import read_annotations
from wtumi_data.episodes.loader import read_episodes

RELEASED_DIRECTORY = Path(__file__).parents[1] / "data/released/2a1b61b"
BAG = RELEASED_DIRECTORY / "human"


def test_bag_loads_with_its_labels_and_annotations():
    first, second = load_episodes(BAG)
    assert (first.mode, first.task, first.start_ns, first.duration_s) == ("human", "ball", 4_500_000_000, 0.5)
    assert first.usable
    assert first.success is True
    assert set(first.setup) == {"origin", "rig", "gains"}
    assert first.forces.mean(axis=0) == pytest.approx([17.529359, 5.862014])
    assert first.hand_poses[10, 0] == pytest.approx(
        [0.368133, 0.102862, 0.109112, 0.581644, -0.121951, -0.418273, 0.686926], abs=1e-6
    )
    assert first.hand_targets[10, 0] == pytest.approx(
        [0.349088, 0.062686, 0.120180, 0.535153, -0.188437, -0.470484, 0.675831], abs=1e-6
    )
    count_sums = {pad: counts.sum() for pad, counts in first.tactile.items()}
    assert count_sums == pytest.approx({"left_palm": 4081442, "right_palm": 1550873, "chest": 129341})
    assert second.exclusion_reason == "discarded (marked as bad: slipped)"
    assert second.hand_poses.shape == (20, 2, 7)


def test_annotations_keep_all_fields():
    expected = json.loads((RELEASED_DIRECTORY / "human.marks.json").read_bytes())["episodes"]
    assert {episode_id: dict(annotation) for episode_id, annotation in read_annotations(BAG).items()} == expected


def test_labels_match_bag_and_current_stiffness_model(rig, parameters):
    labels = Labels.load(RELEASED_DIRECTORY / "human.labels.safetensors")
    assert labels.method == {"name": "stiffness"}
    assert list(labels.episodes) == [0, 1]
    # Stored corrections of the variant `residual` depend on the stiffness model's output.
    compute_targets = create_corrector("stiffness", rig, parameters.joint)
    for episode in read_episodes([BAG]):
        label = labels.episodes[episode.index]
        assert label.fingerprint == compute_fingerprint(episode.frames)
        assert compute_targets(episode) == pytest.approx(label.targets, abs=1e-4)


def test_correction_metadata_and_weight_names_load(rig, parameters, tmp_path):
    # The weights have 9 MB, so only their names and shapes are stored, and the test substitutes constant values.
    shapes = json.loads((RELEASED_DIRECTORY / "correction/weight_shapes.json").read_text())
    weights = safetensors.numpy.save({name: np.full(shape, 0.01, np.float32) for name, shape in shapes.items()})
    metadata = json.loads((RELEASED_DIRECTORY / "correction/correction.json").read_text())
    metadata["weights_sha256"] = hashlib.sha256(weights).hexdigest()
    (tmp_path / "weights.safetensors").write_bytes(weights)
    (tmp_path / "correction.json").write_text(json.dumps(metadata))

    expected = CorrectionCheckpoint(tmp_path, "teleop", "ball", metadata["setup"], metadata["report"])
    assert CorrectionCheckpoint.load(tmp_path) == expected
    targets = create_corrector("learned", rig, parameters.joint, tmp_path)(next(read_episodes([BAG])))
    assert targets.shape == (25, 2, 7)
    assert np.isfinite(targets).all()
