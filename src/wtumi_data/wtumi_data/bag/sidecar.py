"""Paths of sidecar files, such as labels and annotations, which are stored next to their bag."""

import re
from pathlib import Path

from wtumi_core.errors import WtumiError

_STORAGE_FILE_PATTERN = re.compile(r"(?!\.).*?(?P<part_number>_\d+)?\.(mcap|db3)(\.zstd)?")


def get_sidecar_path(bag: Path, suffix: str) -> Path:
    """Return the path of a bag's sidecar file.

    Args:
        bag: The bag's directory, its `metadata.yaml`, or its only storage file. All three give the same result.
        suffix: The sidecar's suffix, such as `.marks.json`.

    Returns:
        The path of the existing sidecar, or else the path at which to create it.
    """
    candidate_paths = _list_candidate_paths(bag.parent if bag.name == "metadata.yaml" else bag, suffix)
    return next((path for path in candidate_paths if path.exists()), candidate_paths[0])


def check_whole_bag(bag: Path) -> None:
    """Raise `WtumiError` if `bag` is one storage file of a split bag."""
    if bag.is_file() and (bag.parent / "metadata.yaml").exists() and len(_match_storage_files(bag.parent)) > 1:
        raise WtumiError(f"{bag} is one of several storage files of a bag; give the bag's directory")


def _list_candidate_paths(bag: Path, suffix: str) -> list[Path]:
    """List the paths at which the sidecar can be, in order of preference."""
    directory = (bag if bag.is_dir() else bag.parent).resolve()
    directory_sidecar = Path(f"{directory}{suffix}")
    storage_files = _match_storage_files(directory)
    only_file = storage_files[0] if len(storage_files) == 1 else None
    if bag.is_dir() and not only_file:
        return [directory_sidecar]
    file_sidecar = directory / f"{only_file.string if only_file else bag.name}{suffix}"
    if (directory / "metadata.yaml").exists():
        return [directory_sidecar, file_sidecar]
    # A killed recorder leaves a numbered file and no metadata. An unnumbered file can be in any directory.
    if not only_file or not only_file["part_number"]:
        return [file_sidecar]
    if only_file.string.startswith(f"{directory.name}_"):
        return [directory_sidecar, file_sidecar]
    # The file is not named after its directory, so other bags may be copied there later. The directory's sidecar
    # would then belong to none of them.
    return [file_sidecar, directory_sidecar]


def _match_storage_files(directory: Path) -> list[re.Match[str]]:
    matches = (_STORAGE_FILE_PATTERN.fullmatch(entry.name) for entry in directory.glob("*"))
    return [match for match in matches if match]
