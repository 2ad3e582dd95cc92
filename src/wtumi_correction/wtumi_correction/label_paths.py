"""The path of a bag's labels file."""

from pathlib import Path

from wtumi_core.errors import WtumiError
from wtumi_data.bag.sidecar import check_whole_bag, get_sidecar_path

LABELS_SUFFIX = ".labels.safetensors"


def get_labels_path(bag: Path) -> Path:
    """Return the path of the labels file of `bag` (its directory or storage file), whether or not it exists."""
    return get_sidecar_path(bag, LABELS_SUFFIX)


def check_labels_writable(bag: Path, replace: bool) -> None:
    """Raise `WtumiError` if `bag` is a part of a split bag, or if it has labels and `replace` is false."""
    check_whole_bag(bag)
    path = get_labels_path(bag)
    if path.exists() and not replace:
        raise WtumiError(f"{path} exists; add --replace to label the bag again")
