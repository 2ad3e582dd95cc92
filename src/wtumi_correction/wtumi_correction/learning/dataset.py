"""The training data of a correction: network inputs with their target offsets, split by episode."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from wtumi_core.errors import WtumiError
from wtumi_core.rig import Rig, find_first_mismatch
from wtumi_core.signals import Array
from wtumi_correction import episode_checks, offsets
from wtumi_correction.learning.features import NetworkInputs
from wtumi_correction.pairing import mode_alignment
from wtumi_correction.stiffness import StiffnessModel
from wtumi_correction.variants import CorrectionVariant
from wtumi_data.episodes.contact_modes import ModeSegment, segment_modes
from wtumi_data.episodes.loader import Episode
from wtumi_data.episodes.resampling import EpisodeArrays

_HELD_OUT_FRACTION = 0.2
# A human episode gets the mean offsets of this many teleoperated ones, so that no single operator's grip is copied.
_MAX_REFERENCE_COUNT = 4
_T = TypeVar("_T")


class Example(NamedTuple):
    """One episode with its supervision.

    Attributes:
        arrays: The episode's signals.
        inputs: The network inputs.
        offsets: (n, 2, 6) target offsets from the smoothed poses, in m and rad in the palm's frame.
        valid_mask: (n, 2) flags for whether a palm is in contact and its offset is known.
    """

    arrays: EpisodeArrays
    inputs: NetworkInputs
    offsets: Array
    valid_mask: Array


class _Demonstration(NamedTuple):
    """An episode that passed all checks."""

    name: str
    is_human: bool
    arrays: EpisodeArrays
    inputs: NetworkInputs


class _TeleopReference(NamedTuple):
    """A teleoperated episode with the features that are needed to pair a human episode with it."""

    name: str
    example: Example
    segments: list[ModeSegment]
    motion_features: Array


class _PairingError(Exception):
    """A human episode matches no teleoperated episode."""


@dataclasses.dataclass(frozen=True)
class CorrectionDataset:
    """The examples for one correction variant.

    Attributes:
        training: The training examples. They are human episodes for a paired variant, and teleoperated ones otherwise.
        held_out: The validation examples, in the same mode as the training examples.
        held_out_teleop: Teleoperated examples whose targets are not used in training, not even through pairing.
        metadata: The task, grids, gains, rig and origin that the episodes share.
        skipped: A message for each episode that failed a check.
        unpaired: A message for each human episode that could not be paired.
    """

    training: list[Example]
    held_out: list[Example]
    held_out_teleop: list[Example]
    metadata: dict[str, Any]
    skipped: list[str]
    unpaired: list[str]

    @classmethod
    def from_episodes(
        cls,
        episodes: Iterable[Episode],
        variant: CorrectionVariant,
        rig: Rig,
        stiffness_model: StiffnessModel | None,
        seed: int,
    ) -> "CorrectionDataset":
        """Build the dataset from the successful demonstrations.

        Args:
            episodes: The candidate episodes.
            variant: The variant to train. Human episodes are ignored unless it is paired.
            rig: The rig with which the episodes must have been recorded.
            stiffness_model: The source of the prior offsets for a residual variant, or None.
            seed: The seed of the split.

        Raises:
            WtumiError: If the episodes disagree on task, grids, gains, rig or origin, or too few are usable.
        """
        candidates = (episode for episode in episodes if variant.paired or episode.mode != "human")
        demonstrations, metadata, skipped = _select_demonstrations(candidates, rig, stiffness_model)
        references = [
            _make_reference(demonstration, demonstration.arrays.targets)
            for demonstration in demonstrations
            if not demonstration.is_human and demonstration.arrays.targets is not None
        ]
        if not references:
            raise WtumiError("no teleoperation is fit to learn from: " + ("; ".join(skipped[:5]) or "there is none"))
        training_references, held_out_references = _split_randomly(references, seed)
        held_out_teleop = [reference.example for reference in held_out_references]
        if variant.paired:
            human_demonstrations = [demonstration for demonstration in demonstrations if demonstration.is_human]
            examples, unpaired = _pair_demonstrations(human_demonstrations, training_references)
            training, held_out = _split_randomly(examples, seed)
        else:
            training = [reference.example for reference in training_references]
            held_out = held_out_teleop
            unpaired = []
        return cls(training, held_out, held_out_teleop, metadata, skipped, unpaired)


def _select_demonstrations(
    episodes: Iterable[Episode], rig: Rig, stiffness_model: StiffnessModel | None
) -> tuple[list[_Demonstration], dict[str, Any], list[str]]:
    """Return the usable demonstrations, their shared metadata, and a message for each other episode."""
    demonstrations = []
    shared_metadata: dict[str, Any] = {}
    skipped = []
    for episode in episodes:
        reason = episode_checks.get_exclusion_reason(episode, ("teleop", "human"))
        if reason:
            skipped.append(f"{episode.name}: {reason}")
            continue
        metadata = episode_checks.get_episode_metadata(episode)
        mismatch = find_first_mismatch(metadata, shared_metadata)
        if mismatch:
            raise WtumiError(f"{episode.name} does not match the episodes before it: {mismatch}")
        shared_metadata = metadata | shared_metadata
        episode_checks.check_episode_rig(episode, rig)
        arrays = episode_checks.get_episode_arrays(episode)
        inputs = NetworkInputs.from_episode_arrays(arrays, stiffness_model)
        if inputs.palm_contacts.any():
            demonstrations.append(_Demonstration(episode.name, episode.mode == "human", arrays, inputs))
        else:
            skipped.append(f"{episode.name}: neither palm is ever in contact")
    return demonstrations, shared_metadata, skipped


def _split_randomly(items: Sequence[_T], seed: int) -> tuple[list[_T], list[_T]]:
    """Return the training items and the held-out items. Each list has at least one, unless there is only one item."""
    shuffled = [items[index] for index in np.random.default_rng(seed).permutation(len(items))]
    held_out_count = max(round(_HELD_OUT_FRACTION * len(items)), 1)
    training_count = max(len(items) - held_out_count, 1)
    return shuffled[:training_count], shuffled[training_count:]


def _make_reference(demonstration: _Demonstration, targets: Array) -> _TeleopReference:
    name, _, arrays, inputs = demonstration
    true_offsets = offsets.compute_offsets(offsets.smooth_poses(arrays.measured), targets)
    example = Example(arrays, inputs, true_offsets, inputs.palm_contacts)
    return _TeleopReference(name, example, segment_modes(inputs.contacts), _compute_motion_features(demonstration))


def _compute_motion_features(demonstration: _Demonstration) -> Array:
    hand_poses = offsets.smooth_poses(demonstration.arrays.measured)
    return mode_alignment.compute_motion_features(hand_poses, demonstration.inputs.compute_modes())


def _pair_demonstrations(
    human_demonstrations: Sequence[_Demonstration], references: Sequence[_TeleopReference]
) -> tuple[list[Example], list[str]]:
    """Return the examples of the demonstrations that can be paired, and a message for each other one."""
    if not human_demonstrations:
        raise WtumiError("this form needs human episodes too; add their bags, or choose --form teleop or residual")
    examples = []
    unpaired = []
    for demonstration in human_demonstrations:
        try:
            examples.append(_transfer_offsets(demonstration, references))
        except _PairingError as error:
            unpaired.append(f"{demonstration.name}: {error}")
    if not examples:
        raise WtumiError("no human episode can be paired: " + "; ".join(unpaired[:3]))
    return examples, unpaired


def _rank_references(
    segments: Sequence[ModeSegment], references: Sequence[_TeleopReference]
) -> list[tuple[_TeleopReference, mode_alignment.ModeAlignment]]:
    """Return the references that are similar enough to `segments` with their alignments, most similar first."""
    ranking = [
        (reference, mode_alignment.align_mode_sequences(segments, reference.segments)) for reference in references
    ]
    ranking.sort(key=lambda entry: -entry[1].similarity)
    best_reference, best_alignment = ranking[0]
    if best_alignment.similarity < mode_alignment.MIN_SIMILARITY:
        human_modes = mode_alignment.format_mode_sequence(segments)
        teleop_modes = mode_alignment.format_mode_sequence(best_reference.segments)
        raise _PairingError(
            f"its contact modes ({human_modes}) are at best {best_alignment.similarity:.0%} like teleoperation's "
            f"({best_reference.name}: {teleop_modes}), and {mode_alignment.MIN_SIMILARITY:.0%} is needed"
        )
    return [entry for entry in ranking if entry[1].similarity >= mode_alignment.MIN_SIMILARITY]


def _transfer_offsets(human: _Demonstration, references: Sequence[_TeleopReference]) -> Example:
    """Supervise each frame of `human` with the mean offsets of the matching frames in the most similar references."""
    ranking = _rank_references(segment_modes(human.inputs.contacts), references)
    motion_features = _compute_motion_features(human)
    palm_contacts = human.inputs.palm_contacts
    offset_sums = np.zeros((len(palm_contacts), 2, 6))
    match_counts = np.zeros(palm_contacts.shape)
    for reference, alignment in ranking[:_MAX_REFERENCE_COUNT]:
        indices = mode_alignment.find_corresponding_frames(
            motion_features, reference.motion_features, alignment.frame_ranges
        )
        has_same_contacts = (indices >= 0) & (reference.example.valid_mask[indices] == palm_contacts).all(axis=1)
        is_matched = palm_contacts & has_same_contacts[:, None]
        offset_sums += is_matched[..., None] * reference.example.offsets[indices]
        match_counts += is_matched
    if not match_counts.any():
        best_reference, _ = ranking[0]
        raise _PairingError(f"its palms' contact agrees with that of {best_reference.name} in no frame")
    mean_offsets = offset_sums / np.maximum(match_counts, 1)[..., None]
    return Example(human.arrays, human.inputs, mean_offsets, match_counts > 0)
