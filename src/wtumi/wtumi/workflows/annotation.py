"""Annotates the episodes of a bag."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from wtumi.workflows.arguments import ANNOTATIONS, EPISODE_INDEX_RANGE, StrPath, check_choice, to_path
from wtumi_core.errors import WtumiError
from wtumi_data.bag.sidecar import get_sidecar_path
from wtumi_data.bag.storage import find_bags
from wtumi_data.episodes.annotations import ANNOTATIONS_SUFFIX, update_annotations
from wtumi_data.episodes.loader import read_episodes


@dataclasses.dataclass(frozen=True)
class AnnotationResult:
    """The result of `annotate_episodes`.

    Attributes:
        annotation_file: The bag's sidecar file.
        episode_count: The number of distinct episodes that were annotated.
    """

    annotation_file: Path
    episode_count: int


def annotate_episodes(
    bag: StrPath, annotation: str, episode_indices: Sequence[int], *, note: str = "", namespace: str | None = None
) -> AnnotationResult:
    """Annotate episodes in a sidecar file. The bag itself is not changed.

    Args:
        bag: The path of one bag.
        annotation: `bad` or `good` for the data, `success` or `failure` for the task, or `none` to remove both.
        episode_indices: The indices of the episodes, as `inspect_bags` lists them.
        note: The reason for the annotation.
        namespace: The namespace of the robot to read, if the bag contains several.

    Returns:
        The sidecar file and the number of episodes.

    Raises:
        WtumiError: `bag` is not exactly one bag, or an index is out of range.
    """
    check_choice("annotation", annotation, ANNOTATIONS)
    indices = [EPISODE_INDEX_RANGE.validate("an episode index", index) for index in episode_indices]
    path = to_path(bag)
    bags = find_bags([path])
    if len(bags) > 1:
        raise WtumiError(f"{path} holds {len(bags)} bags; name one, such as {bags[0].path}")
    episode_ids = [episode.episode_id for episode in read_episodes([path], namespace=namespace)]
    for index in indices:
        if index >= len(episode_ids):
            raise WtumiError(f"{path} has {len(episode_ids)} episodes, numbered from 0, and so none numbered {index}")
    index_by_episode_id = {episode_ids[index]: index for index in indices}
    update_annotations(bags[0].path, index_by_episode_id, annotation, note)
    return AnnotationResult(get_sidecar_path(bags[0].path, ANNOTATIONS_SUFFIX), len(index_by_episode_id))
