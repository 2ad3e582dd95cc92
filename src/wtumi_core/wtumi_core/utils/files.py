"""Reading of versioned JSON files, atomic writes, and checks of output paths."""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import platformdirs

from wtumi_core.errors import WtumiError

MAX_JSON_BYTES = 1_000_000
_MAX_METADATA_BYTES = 10_000_000
_USER_PATH_GETTERS = {
    "cache": platformdirs.user_cache_path,
    "config": platformdirs.user_config_path,
    "state": platformdirs.user_state_path,
}


def get_user_directory(category: Literal["cache", "config", "state"]) -> Path:
    """Return the user's wtumi directory of a `category`, such as `$XDG_CACHE_HOME/wtumi`. It may not exist."""
    return _USER_PATH_GETTERS[category]("wtumi")


def compute_sha256(path: Path) -> str:
    """Return the SHA-256 digest of the file `path`, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextlib.contextmanager
def read_versioned_json(
    path: Path, version: int, hint: str, older_versions: tuple[int, ...] = ()
) -> Iterator[dict[str, Any]]:
    """Read a JSON object that has a `format` key.

    Args:
        path: The file, of at most `MAX_JSON_BYTES`.
        version: The current format.
        hint: The command that creates the file. Every error message ends with it.
        older_versions: Earlier formats that the caller can also read.

    Yields:
        The parsed object.

    Raises:
        WtumiError: If the file is missing or invalid. A `ValueError`, `KeyError`, `TypeError` or `WtumiError` in
            the `with` block is also reported as an invalid file.
    """
    if not path.is_file():
        raise WtumiError(f"{path} does not exist; run: {hint}")
    try:
        if path.stat().st_size > MAX_JSON_BYTES:
            raise ValueError(f"it is larger than {MAX_JSON_BYTES // 10**6} MB")
        content = json.loads(path.read_bytes())
        if content["format"] not in (version, *older_versions):
            raise ValueError(f"its format is {content['format']}, and this release reads format {version}")
        yield content
    except (ValueError, KeyError, TypeError, WtumiError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise WtumiError(f"{path} cannot be used: {cause}; run: {hint}") from None


@contextlib.contextmanager
def read_checkpoint_metadata(
    path: Path, weights_path: Path, latest_version: int, checkpoint_type: str, command: str
) -> Iterator[dict[str, Any]]:
    """Read the JSON file of a trained network, and verify its format and the hash of its weights.

    Args:
        path: The metadata file.
        weights_path: The file whose digest must equal the metadata's `weights_sha256`.
        latest_version: The highest format that the caller can read. Every format from 1 is accepted.
        checkpoint_type: The noun for the checkpoint in error messages, such as "policy".
        command: The command that writes such checkpoints.

    Yields:
        The parsed object.

    Raises:
        WtumiError: If either file is missing or invalid. A `ValueError`, `KeyError` or `TypeError` in the `with`
            block is also reported as a damaged file.
    """
    if not path.is_file() or path.stat().st_size > _MAX_METADATA_BYTES:
        raise WtumiError(
            f"{path.parent} is not a {checkpoint_type}: give the directory with {path.name} that `{command}` wrote"
        )
    try:
        content = json.loads(path.read_bytes())
        if content["format"] not in range(1, latest_version + 1):
            raise WtumiError(f"{path} has format {content['format']}; this release reads up to format {latest_version}")
        if not weights_path.is_file() or compute_sha256(weights_path) != content["weights_sha256"]:
            raise WtumiError(f"{weights_path} is missing, or is not the file that {path.name} describes")
        yield content
    except (ValueError, KeyError, TypeError) as error:
        raise WtumiError(f"{path} is damaged: {error!r}") from None


def check_can_overwrite(path: Path, replace: bool) -> None:
    """Raise `WtumiError` if `path` is a directory, or is an existing file and `replace` is false."""
    if path.is_dir():
        raise WtumiError(f"{path} exists and is a directory")
    if path.exists() and not replace:
        raise WtumiError(f"{path} exists; give --replace to overwrite it")


def check_path_available(path: Path) -> None:
    """Raise `WtumiError` if `path` exists, or if its nearest existing ancestor is not a writable directory."""
    if os.path.lexists(path):
        raise WtumiError(f"{path} exists and is never overwritten, so choose a new name")
    ancestor = next(parent for parent in path.absolute().parents if parent.exists())
    if not ancestor.is_dir():
        raise WtumiError(f"{ancestor} is not a directory, so {path} cannot be written")
    if not os.access(ancestor, os.W_OK):
        raise WtumiError(f"{ancestor} is read-only, so {path} cannot be written")


def check_new_file(path: Path, suffix: str) -> None:
    """Raise `WtumiError` unless `path` is available, ends with `suffix`, and is in an existing directory."""
    check_path_available(path)
    if path.suffix.lower() != suffix or not path.parent.is_dir():
        raise WtumiError(f"{path} must be a new {suffix} file in a directory that exists")


def check_new_directory(directory: Path) -> None:
    """Raise `WtumiError` unless `directory` is an empty directory or an available path."""
    if not directory.is_dir() or any(directory.iterdir()):
        check_path_available(directory)


@contextlib.contextmanager
def stage_atomic_write(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write, and rename it to `path` once the file is complete and flushed to disk."""
    temporary_path = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        yield temporary_path
        with temporary_path.open("rb") as file:
            os.fsync(file)
        temporary_path.replace(path)
    finally:
        if os.path.lexists(temporary_path):
            temporary_path.unlink()


def write_atomic(path: Path, content: str | bytes, replace: bool) -> None:
    """Write a file completely or not at all, and create its parent directories.

    Args:
        path: The output file.
        content: The bytes to write, or text to write as UTF-8.
        replace: Whether an existing file may be overwritten.

    Raises:
        WtumiError: If the file may not be overwritten or cannot be written.
    """
    check_can_overwrite(path, replace)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with stage_atomic_write(path) as temporary_path:
            temporary_path.write_bytes(content.encode() if isinstance(content, str) else content)
    except OSError as error:
        raise WtumiError(f"cannot write {path}: {error.strerror}") from None
