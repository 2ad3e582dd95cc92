"""Labels, which are the hand targets of human episodes, stored in one safetensors file next to each bag."""

import dataclasses
import functools
import hashlib
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy

from wtumi_core import names
from wtumi_core.errors import WtumiError
from wtumi_core.signals import Array
from wtumi_core.utils.files import write_atomic
from wtumi_correction.episode_checks import get_exclusion_reason
from wtumi_correction.label_paths import get_labels_path
from wtumi_data.episodes.loader import Episode
from wtumi_data.episodes.resampling import EpisodeArrays

_FORMAT_VERSION = 1
_RELABEL_HINT = "label the bag again with `wtumi correct apply --replace`"


class Label(NamedTuple):
    """The label of one episode.

    Attributes:
        targets: (n, 2, 7) target palm poses in the torso frame.
        fingerprint: The result of `compute_fingerprint` for the arrays from which the targets were computed.
    """

    targets: Array
    fingerprint: str


@dataclasses.dataclass(frozen=True)
class Labels:
    """The content of a labels file.

    Attributes:
        method: The name and the options of the labeling method, for human readers.
        setup: The `gains` and `rig` for which the targets are valid.
        episodes: The labels by episode index.
    """

    method: dict[str, Any]
    setup: dict[str, Any]
    episodes: dict[int, Label]

    @classmethod
    def load(cls, path: Path) -> "Labels":
        """Read the labels file at `path`.

        Raises:
            WtumiError: If the file is unreadable, has an unsupported format or fails its checksum.
        """
        try:
            with safetensors.safe_open(path, "np") as file:
                content = json.loads(file.metadata()["labels"])
                version = content["format"]
                if version != _FORMAT_VERSION:
                    raise WtumiError(f"{path} has format {version}; this release reads format {_FORMAT_VERSION}")
                episodes = {
                    int(key): Label(file.get_tensor(key), fingerprint)
                    for key, fingerprint in content["episodes"].items()
                }
            labels = cls(content["method"], {key: content["setup"][key] for key in ("gains", "rig")}, episodes)
            if labels._compute_checksum() != content["checksum"]:
                raise ValueError("its checksum is wrong")
        except (safetensors.SafetensorError, OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise WtumiError(f"{path} is damaged ({error}); {_RELABEL_HINT}") from None
        return labels

    def save(self, path: Path) -> None:
        """Write the labels to `path` atomically, replacing any existing file."""
        content = {
            "format": _FORMAT_VERSION,
            "method": self.method,
            "setup": self.setup,
            "episodes": {index: label.fingerprint for index, label in self.episodes.items()},
            "checksum": self._compute_checksum(),
        }
        tensors = {str(index): np.ascontiguousarray(label.targets) for index, label in self.episodes.items()}
        write_atomic(path, safetensors.numpy.save(tensors, {"labels": json.dumps(content)}), replace=True)

    def _compute_checksum(self) -> str:
        digest = hashlib.sha256(json.dumps(self.setup, sort_keys=True).encode())
        for index, (targets, fingerprint) in sorted(self.episodes.items()):
            digest.update(f"{index} {fingerprint} {targets.dtype} {targets.shape}".encode() + targets.tobytes())
        return digest.hexdigest()


def compute_fingerprint(arrays: EpisodeArrays) -> str:
    """Hash the measured poses and forces in `arrays`, in float32 because machines differ in the last float64 bit."""
    return hashlib.sha256(np.append(arrays.measured, arrays.forces).astype("<f4").tobytes()).hexdigest()


def attach_labels(episodes: Iterable[Episode], uncorrected: bool = False) -> Iterator[Episode]:
    """Add the stored hand targets to human episodes.

    Args:
        episodes: The episodes, as `read_episodes` yields them.
        uncorrected: Whether to use the measured poses as the targets of human episodes, and ignore all labels.

    Yields:
        Every episode. A labeled one has its targets, and in its `setup` the gains and rig for which they are valid.

    Raises:
        WtumiError: If the labels file of a human bag is missing or damaged, or was computed from other data.
    """
    load_labels = functools.lru_cache(maxsize=1)(_load_bag_labels)  # the episodes of a bag are consecutive
    for episode in episodes:
        arrays = episode.frames
        if arrays is None or not needs_labels(episode):
            yield episode
        elif uncorrected:
            yield dataclasses.replace(episode, frames=dataclasses.replace(arrays, targets=arrays.measured))
        else:
            yield _attach_label(episode, arrays, load_labels(episode.bag))


def needs_labels(episode: Episode) -> bool:
    """Return whether `episode` is a complete, successful human demonstration."""
    return get_exclusion_reason(episode, ("human",)) is None


def _load_bag_labels(bag: Path) -> Labels:
    path = get_labels_path(bag)
    if not path.exists():
        raise WtumiError(
            f"{bag} holds human demonstrations with no labels, and a person's own poses do not make the "
            "robot grip; run `wtumi correct apply` first, or use the measured poses as targets with --uncorrected "
            "(launch argument uncorrected:=true)"
        )
    return Labels.load(path)


def _attach_label(episode: Episode, arrays: EpisodeArrays, labels: Labels) -> Episode:
    label = labels.episodes.get(episode.index)
    if label is None:
        return episode
    if label.fingerprint != compute_fingerprint(arrays):
        # Without markers, the range of an episode depends on which pads are read.
        has_palm_images = names.PALMS[0] in arrays.counts
        hint = _RELABEL_HINT if has_palm_images else f"forearms need episode markers, or {_RELABEL_HINT}"
        raise WtumiError(f"{get_labels_path(episode.bag)} was made from other data than {episode.name}; {hint}")
    labeled_arrays = dataclasses.replace(arrays, targets=label.targets)
    return dataclasses.replace(episode, frames=labeled_arrays, setup=episode.setup | labels.setup)
