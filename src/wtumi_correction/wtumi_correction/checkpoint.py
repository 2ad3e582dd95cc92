"""A trained correction on disk: a directory with `correction.json` and `weights.safetensors`. Nothing is pickled."""

import dataclasses
import json
from pathlib import Path
from typing import Any

from wtumi_core.errors import WtumiError
from wtumi_core.rig import Rig, find_first_mismatch
from wtumi_core.utils.files import check_new_directory, compute_sha256, read_checkpoint_metadata
from wtumi_correction.episode_checks import get_episode_metadata, get_target_setup
from wtumi_correction.variants import VARIANTS
from wtumi_data.episodes.loader import Episode

_FORMAT_VERSION = 1
_METADATA_FILE_NAME = "correction.json"
_WEIGHTS_FILE_NAME = "weights.safetensors"


@dataclasses.dataclass(frozen=True)
class CorrectionCheckpoint:
    """The metadata of a trained correction.

    Attributes:
        directory: The checkpoint's directory.
        variant_name: A key of `VARIANTS`, which is stored as `form`.
        task: The task of the training episodes, or an empty string.
        setup: The `grids`, `gains` and `rig` of the training episodes, and their `origin` if they recorded it.
        report: The training report, for human readers.
    """

    directory: Path
    variant_name: str
    task: str
    setup: dict[str, Any]
    report: dict[str, Any]

    @property
    def weights_path(self) -> Path:
        """The path of the network's weights."""
        return self.directory / _WEIGHTS_FILE_NAME

    @classmethod
    def load(cls, directory: Path) -> "CorrectionCheckpoint":
        """Read the checkpoint in `directory`.

        Raises:
            WtumiError: If the metadata is missing or invalid, or the weights do not match its hash.
        """
        metadata_path = directory / _METADATA_FILE_NAME
        weights_path = directory / _WEIGHTS_FILE_NAME
        with read_checkpoint_metadata(
            metadata_path, weights_path, _FORMAT_VERSION, "correction", "wtumi correct train"
        ) as content:
            if content["form"] not in VARIANTS:
                raise ValueError(f"form is {content['form']}, but must be one of {', '.join(VARIANTS)}")
            return cls(directory, content["form"], content["task"], dict(content["setup"]), content["report"])

    def save(self, weights: bytes) -> None:
        """Write the serialized `weights` and the metadata to `directory`, which must exist and be empty."""
        check_new_directory(self.directory)
        # The metadata is written last, so that a directory with metadata is a complete checkpoint.
        self.weights_path.write_bytes(weights)
        content = {
            "format": _FORMAT_VERSION,
            "form": self.variant_name,
            "task": self.task,
            "setup": self.setup,
            "report": self.report,
            "weights_sha256": compute_sha256(self.weights_path),
        }
        (self.directory / _METADATA_FILE_NAME).write_text(json.dumps(content, indent=1) + "\n")

    def check_rig(self, rig: Rig) -> None:
        """Raise `WtumiError` if `rig` differs from the rig for which the correction was trained."""
        mismatch = find_first_mismatch(get_target_setup(rig), self.setup)
        if mismatch:
            raise WtumiError(f"{self.directory} was trained for another rig; give its file with --rig: {mismatch}")

    def check_episode(self, episode: Episode) -> None:
        """Raise `WtumiError` if the task or setup of `episode` is known to differ from that of the training data."""
        expected = self.setup | {"task": self.task} if self.task else self.setup
        mismatch = find_first_mismatch(get_episode_metadata(episode), expected)
        if mismatch:
            raise WtumiError(f"{episode.name} differs from what {self.directory} was trained on: {mismatch}")
