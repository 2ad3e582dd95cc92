"""Episode annotations, which `wtumi data mark` stores in a sidecar file next to the bag."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic

from wtumi_core.errors import WtumiError
from wtumi_core.utils.files import MAX_JSON_BYTES, read_versioned_json, write_atomic
from wtumi_core.validation import StrictModel, validate
from wtumi_data.bag.sidecar import check_whole_bag, get_sidecar_path

ANNOTATIONS_SUFFIX = ".marks.json"
FIELD_BY_MARK = {"bad": "data", "good": "data", "success": "verdict", "failure": "verdict"}
_FORMAT_VERSION = 1
_MAX_NOTE_LENGTH = 200

# Users edit the file by hand, so null counts as empty, and marks are read regardless of case and spaces.
_NORMALIZE_MARK = pydantic.BeforeValidator(lambda value: str(value or "").strip().lower())
_CONVERT_TO_TEXT = pydantic.PlainValidator(lambda value: str(value or ""))


class EpisodeAnnotation(StrictModel):
    """A user's assessment of one episode.

    Attributes:
        episode: The episode's index, for human readers only. Annotations are matched to episodes by episode ID.
        data: Whether the recorded data is `good` or `bad`, or empty.
        verdict: Whether the task was a `success` or a `failure`, or empty.
        note: Free text.
    """

    episode: Any = 0
    data: Annotated[Literal["", "bad", "good"], _NORMALIZE_MARK] = ""
    verdict: Annotated[Literal["", "success", "failure"], _NORMALIZE_MARK] = ""
    note: Annotated[str, _CONVERT_TO_TEXT] = ""


def read_annotations(bag: Path) -> dict[str, EpisodeAnnotation]:
    """Return the annotations of `bag` by episode ID. A bag without an annotations file has none.

    Raises:
        WtumiError: If the file is invalid.
    """
    path = get_sidecar_path(bag, ANNOTATIONS_SUFFIX)
    if not path.exists():
        return {}
    with read_versioned_json(path, _FORMAT_VERSION, "the same command, once you have corrected the file") as content:
        return {
            episode_id: validate(EpisodeAnnotation, dict(fields))
            for episode_id, fields in dict(content["episodes"]).items()
        }


def update_annotations(
    bag: Path, index_by_episode_id: Mapping[str, int], mark: str, note: str
) -> dict[str, EpisodeAnnotation]:
    """Mark episodes, and rewrite the bag's annotations file.

    Args:
        bag: The bag's path.
        index_by_episode_id: The episodes to mark.
        mark: A key of `FIELD_BY_MARK`, or `none` to remove the episodes' annotations.
        note: The new note, or an empty string to keep the existing one.

    Returns:
        All annotations of the bag, by episode ID.

    Raises:
        WtumiError: If `bag` is a part of a split bag, the existing file is invalid, or a size limit is exceeded.
    """
    check_whole_bag(bag)
    if len(note) > _MAX_NOTE_LENGTH:
        raise WtumiError(f"the note has {len(note)} characters; a note may have up to {_MAX_NOTE_LENGTH} characters")
    annotations = read_annotations(bag)
    for episode_id, index in index_by_episode_id.items():
        previous = annotations.pop(episode_id, EpisodeAnnotation())
        if mark != "none":
            changes = {"episode": index, FIELD_BY_MARK[mark]: mark, "note": note or previous.note}
            annotations[episode_id] = previous.model_copy(update=changes)
    episodes = {episode_id: dict(annotation) for episode_id, annotation in annotations.items()}
    text = json.dumps({"format": _FORMAT_VERSION, "episodes": episodes}, indent=1, ensure_ascii=False)
    content = text.encode(errors="replace")
    if len(content) > MAX_JSON_BYTES:
        raise WtumiError(f"the annotations of {bag} would have {len(content)} bytes; the limit is {MAX_JSON_BYTES}")
    write_atomic(get_sidecar_path(bag, ANNOTATIONS_SUFFIX), content, replace=True)
    return annotations
