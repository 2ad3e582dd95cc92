"""Alignment of a human episode with a teleoperated one: of segments by contact mode, then of frames by hand motion."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from wtumi_core.signals import PLAN_PERIOD_S, Array
from wtumi_correction.pairing.dtw import match_frames
from wtumi_data.episodes.contact_modes import CONTACT_PARTS, ModeSegment, format_mode

MIN_SIMILARITY = 0.6
_FULL_WEIGHT_FRAMES = round(0.5 / PLAN_PERIOD_S)  # a shorter segment weighs less, and a long pause weighs no more
_PALM_BITS = 0b11
_MIN_REPEAT_SEGMENTS = 3  # fewer segments carry no information about their order
_NORMAL_LENGTH_M = 0.05  # the distance that is equivalent to a rotation of 1 rad
_MODE_DISTANCE_M = 0.5  # exceeds the hands' range, so that frames of different modes match only if they must
_MAX_FORMATTED_SEGMENTS = 12


class ModeAlignment(NamedTuple):
    """The alignment of two sequences of contact modes.

    Attributes:
        similarity: Their similarity, from 0 to 1.
        frame_ranges: Pairs of corresponding frame ranges, in the human and in the teleoperated episode.
    """

    similarity: float
    frame_ranges: list[tuple[slice, slice]]


def align_mode_sequences(human: Sequence[ModeSegment], teleop: Sequence[ModeSegment]) -> ModeAlignment:
    """Align the segments `human` with the segments `teleop`.

    The segments before and after the best alignment are aligned with `teleop` again, so that the human episode can
    have more cycles than the teleoperated one.
    """
    similarity = 0.0
    frame_ranges = []
    pending = [human]
    while pending:
        segments = pending.pop()
        is_whole_episode = segments is human
        score, index_pairs = _align_locally(segments, teleop)
        if is_whole_episode:
            # A fragment aligns with any sequence that contains it, so the shared modes must also cover most of both.
            shared_modes = {human[index].mode for index, _ in index_pairs}
            similarity = min(score, _compute_coverage(human, shared_modes), _compute_coverage(teleop, shared_modes))
        if score >= MIN_SIMILARITY and (is_whole_episode or len(index_pairs) >= _MIN_REPEAT_SEGMENTS):
            human_first, teleop_first = index_pairs[0]
            human_last, teleop_last = index_pairs[-1]
            human_range = slice(segments[human_first].start, segments[human_last].stop)
            teleop_range = slice(teleop[teleop_first].start, teleop[teleop_last].stop)
            frame_ranges.append((human_range, teleop_range))
            pending += [segments[:human_first], segments[human_last + 1 :]]
    return ModeAlignment(similarity, frame_ranges)


def compute_motion_features(hand_poses: Array, modes: Array) -> Array:
    """Compute the features on which frames are matched.

    Args:
        hand_poses: (n, 2, 7) palm poses in the torso frame.
        modes: (n,) contact modes.

    Returns:
        (n, 15) features in m: both positions, both scaled normals, and the three scaled bits of the mode.
    """
    normals = Rotation.from_quat(hand_poses[..., 3:]).apply([0, 0, _NORMAL_LENGTH_M])
    mode_bits = modes[:, None] >> np.arange(len(CONTACT_PARTS)) & 1
    return np.column_stack([*hand_poses[..., :3].swapaxes(0, 1), *normals.swapaxes(0, 1), _MODE_DISTANCE_M * mode_bits])


def find_corresponding_frames(
    human_features: Array, teleop_features: Array, frame_ranges: Sequence[tuple[slice, slice]]
) -> Array:
    """Match frames by dynamic time warping.

    Args:
        human_features: (n, 15) motion features of the human episode.
        teleop_features: (m, 15) motion features of the teleoperated episode.
        frame_ranges: The corresponding ranges from `align_mode_sequences`.

    Returns:
        (n,) indices of the teleoperated frames, with -1 for each human frame that has no match.
    """
    teleop_indices = np.full(len(human_features), -1)
    for human_range, teleop_range in frame_ranges:
        matches = match_frames(
            _center_motion(human_features[human_range]), _center_motion(teleop_features[teleop_range])
        )
        # If the teleoperation starts later or ends earlier, the surplus human frames match its first or last frame.
        is_interior = (matches > 0) & (matches < teleop_range.stop - teleop_range.start - 1)
        teleop_indices[human_range] = np.where(is_interior, matches + teleop_range.start, -1)
    return teleop_indices


def format_mode_sequence(segments: Sequence[ModeSegment]) -> str:
    """Return the modes of the first `segments` as text, such as `left+right > left`."""
    labels = [format_mode(segment.mode) for segment in segments[:_MAX_FORMATTED_SEGMENTS]]
    if len(segments) > _MAX_FORMATTED_SEGMENTS:
        labels.append("...")
    return " > ".join(labels)


def _center_motion(features: Array) -> Array:
    """Subtract the mean pose, because a person and the robot hold the object at different positions."""
    mean = features.mean(axis=0)
    mean[-len(CONTACT_PARTS) :] = 0
    return features - mean


def _compute_coverage(segments: Sequence[ModeSegment], modes: set[int]) -> float:
    """Return the fraction of the frames with palm contact that are in one of `modes`."""
    contact_segments = [segment for segment in segments if segment.mode & _PALM_BITS]
    covered_count = sum(segment.frame_count for segment in contact_segments if segment.mode in modes)
    return covered_count / max(sum(segment.frame_count for segment in contact_segments), 1)


def _compute_weights(segments: Sequence[ModeSegment]) -> Array:
    """Return each segment's weight, which is 0 without palm contact. It is even, so that its half is an integer."""
    return np.array(
        [2 * min(segment.frame_count, _FULL_WEIGHT_FRAMES) if segment.mode & _PALM_BITS else 0 for segment in segments],
        int,
    )


def _align_locally(first: Sequence[ModeSegment], second: Sequence[ModeSegment]) -> tuple[float, list[tuple[int, int]]]:
    """Find the best local alignment with the Smith-Waterman algorithm.

    A pair of equal modes scores their mean weight, and a skipped segment costs half of its weight.

    Returns:
        The score divided by the smaller total weight and capped at 1, and the index pairs of the aligned segments.
    """
    first_weights = _compute_weights(first)
    second_weights = _compute_weights(second)
    first_gap_costs = first_weights // 2
    second_gap_costs = second_weights // 2
    second_modes = np.array([segment.mode for segment in second])
    cumulative_gap_costs = np.cumsum([0, *second_gap_costs])
    scores = np.zeros((len(first) + 1, len(second) + 1), int)
    for row, segment in enumerate(first):
        match_scores = scores[row, :-1] + (first_weights[row] + second_weights) // 2
        match_scores = np.where(second_modes == segment.mode, match_scores, 0)
        scores[row + 1, 1:] = np.maximum(match_scores, scores[row, 1:] - first_gap_costs[row])
        # A running maximum applies the gaps in `second` to the whole row at once.
        scores[row + 1] = np.maximum.accumulate(scores[row + 1] + cumulative_gap_costs) - cumulative_gap_costs
    total_weight = max(min(first_weights.sum(), second_weights.sum()), 1)
    return min(float(scores.max() / total_weight), 1.0), _trace_back(scores, first_gap_costs, second_gap_costs)


def _trace_back(scores: Array, row_gap_costs: Array, column_gap_costs: Array) -> list[tuple[int, int]]:
    """Return the matched index pairs on the path to the highest of the Smith-Waterman `scores`."""
    row, column = divmod(int(scores.argmax()), scores.shape[1])
    index_pairs = []
    while scores[row, column]:
        if scores[row, column] == scores[row - 1, column] - row_gap_costs[row - 1]:
            row -= 1
        elif scores[row, column] == scores[row, column - 1] - column_gap_costs[column - 1]:
            column -= 1
        else:
            row -= 1
            column -= 1
            index_pairs.append((row, column))
    return index_pairs[::-1]
