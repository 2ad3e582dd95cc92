"""Exports demonstrations as a LeRobot dataset of version 2.1, which openpi and Psi0 use."""

import io
import json
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image
from tqdm import tqdm

from wtumi_core import names
from wtumi_core.errors import WtumiError
from wtumi_core.signals import PLAN_PERIOD_S, VELOCITY_FIELDS, Array
from wtumi_core.utils.files import check_path_available
from wtumi_planner.checkpoint import EXPORT_METADATA_FILE, NormalizationStats
from wtumi_planner.config import CAMERA_NAMES, IMAGE_SHAPE
from wtumi_planner.data import features
from wtumi_planner.data.dataset import Dataset, Demonstration, compute_normalization_stats
from wtumi_planner.migrations import EXPORT_FORMAT

_EPISODES_PER_DIRECTORY = 1000
_BLOCK_FRAME_COUNT = 4096  # frames in memory at once
_MAX_DURATION_S = 1024  # beyond this, float32 timestamps fail the check of LeRobot's loader
_GRAY_LEVEL_COUNT = 256
_DATA_PATH = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
_IMAGE_COLUMNS = [f"observation.images.{camera}" for camera in CAMERA_NAMES]
_VECTOR_COLUMNS = ("states", "action")
_SCALAR_COLUMN_DTYPES = {
    "timestamp": "float32",
    "frame_index": "int64",
    "episode_index": "int64",
    "index": "int64",
    "task_index": "int64",
}
_POSE_COMPONENTS = ("x", "y", "z", "xx", "xy", "xz", "yx", "yy", "yz")
_POSE_NAMES = [f"{side}_{component}" for side in names.SIDES for component in _POSE_COMPONENTS]


class _ExportedEpisode(NamedTuple):
    demonstration: Demonstration
    frame_indices: Array

    @property
    def row_count(self) -> int:
        """The number of rows. The last frame provides only the labels of its predecessor."""
        return len(self.frame_indices) - 1


def export_dataset(dataset: Dataset, output_directory: Path, show_progress: bool = True) -> dict[str, int]:
    """Write a LeRobot dataset, which appears under its name only when it is complete.

    Args:
        dataset: The demonstrations to export.
        output_directory: A path that does not exist yet.
        show_progress: Whether to show a progress bar on the standard error.

    Returns:
        The numbers of exported `episodes` and `frames`.

    Raises:
        WtumiError: If an episode is too long, if all are too short, or if `output_directory` exists.
    """
    episodes = [episode for episode in map(_drop_idle_frames, dataset.demonstrations) if episode.row_count > 0]
    if not episodes or max(len(episode.frame_indices) for episode in episodes) * PLAN_PERIOD_S > _MAX_DURATION_S:
        raise WtumiError(
            f"LeRobot needs episodes of 0.04 to {_MAX_DURATION_S} s; delimit them with start and hold while recording"
        )
    statistics = compute_normalization_stats(dataset.demonstrations)
    output_directory.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{output_directory.name}.", dir=output_directory.parent) as temporary:
        root = Path(temporary, "dataset")
        row_count = 0
        episode_stats = []
        for index, episode in enumerate(
            tqdm(episodes, "exporting", unit="episode", delay=2, disable=not show_progress)
        ):
            path = root / _DATA_PATH.format(episode_chunk=index // _EPISODES_PER_DIRECTORY, episode_index=index)
            path.parent.mkdir(parents=True, exist_ok=True)
            columns = _make_vector_columns(episode) | _make_scalar_columns(episode.row_count, index, row_count)
            stats = _write_episode(path, episode, columns, statistics.image_scale)
            episode_stats.append({"episode_index": index, "stats": stats})
            row_count += episode.row_count
        _write_metadata(root, dataset, statistics, episodes, episode_stats)
        check_path_available(output_directory)
        root.rename(output_directory)
    return {"episodes": len(episodes), "frames": row_count}


def _drop_idle_frames(demonstration: Demonstration) -> _ExportedEpisode:
    """Skip pauses, from which a model that observes a single frame would learn to wait indefinitely."""
    _, frame_indices = np.unique(np.floor(demonstration.progress + 1e-6), return_index=True)
    return _ExportedEpisode(demonstration, frame_indices)


def _make_vector_columns(episode: _ExportedEpisode) -> dict[str, Array]:
    """Pair each state with the next frame's labels, so that a chunk begins one step after its observation."""
    demonstration, frame_indices = episode
    labels = [demonstration.actions, demonstration.forces]
    if demonstration.velocities is not None:
        labels.append(demonstration.velocities)
    return {
        "states": demonstration.poses[frame_indices[:-1]],
        "action": np.hstack([values[frame_indices[1:]] for values in labels]),
    }


def _make_scalar_columns(row_count: int, episode_index: int, first_row_index: int) -> dict[str, Array]:
    steps = np.arange(row_count)
    columns: dict[str, Array] = {
        "timestamp": steps * PLAN_PERIOD_S,
        "frame_index": steps,
        "episode_index": np.full(row_count, episode_index),
        "index": first_row_index + steps,
        "task_index": np.zeros(row_count),
    }
    return {name: columns[name].astype(dtype) for name, dtype in _SCALAR_COLUMN_DTYPES.items()}


def _write_episode(
    path: Path, episode: _ExportedEpisode, columns: dict[str, Array], image_scale: tuple[float, ...]
) -> dict[str, Any]:
    """Write an episode's Parquet file, and return the statistics of each column."""
    arrays, histograms = _encode_images(episode, image_scale)
    # LeRobot's loader takes the type of each column from this schema.
    schema: dict[str, Any] = {name: {"_type": "Image"} for name in _IMAGE_COLUMNS}
    for name, values in columns.items():
        element_schema = {"dtype": values.dtype.name, "_type": "Value"}
        if name in _VECTOR_COLUMNS:
            arrays[name] = pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
            schema[name] = {"feature": element_schema, "length": values.shape[1], "_type": "Sequence"}
        else:
            arrays[name] = pa.array(values)
            schema[name] = element_schema
    pq.write_table(pa.table(arrays, metadata={"huggingface": json.dumps({"info": {"features": schema}})}), path)
    stats = {name: _compute_stats(values.reshape(episode.row_count, -1)) for name, values in columns.items()}
    for name, histogram in zip(_IMAGE_COLUMNS, histograms, strict=True):
        stats[name] = _compute_image_stats(histogram, episode.row_count)
    return stats


def _encode_images(episode: _ExportedEpisode, image_scale: tuple[float, ...]) -> tuple[dict[str, Any], Array]:
    """Return the image columns as Arrow arrays of PNG files, and each column's histogram of gray levels."""
    rows: dict[str, list[dict[str, bytes | None]]] = {name: [] for name in _IMAGE_COLUMNS}
    histograms = np.zeros((len(_IMAGE_COLUMNS), _GRAY_LEVEL_COUNT))
    for start in range(0, episode.row_count, _BLOCK_FRAME_COUNT):
        frame_indices = episode.frame_indices[:-1][start : start + _BLOCK_FRAME_COUNT]
        images = features.to_rgb_images(episode.demonstration.images[frame_indices], image_scale)
        for pad_index, name in enumerate(_IMAGE_COLUMNS):
            rows[name] += [{"bytes": _encode_png(image), "path": None} for image in images[:, pad_index]]
            histograms[pad_index] += np.bincount(images[:, pad_index, ..., 0].ravel(), minlength=_GRAY_LEVEL_COUNT)
    image_type = pa.struct({"bytes": pa.binary(), "path": pa.string()})
    return {name: pa.array(column, image_type) for name, column in rows.items()}, histograms


def _encode_png(image: Array) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(image).save(buffer, "png", compress_level=1)
    return buffer.getvalue()


def _compute_stats(values: Array) -> dict[str, Any]:
    values = values.astype(float)
    return {
        "min": values.min(axis=0).tolist(),
        "max": values.max(axis=0).tolist(),
        "mean": values.mean(axis=0).tolist(),
        "std": values.std(axis=0).tolist(),
        "count": [len(values)],
    }


def _compute_image_stats(histogram: Array, image_count: int) -> dict[str, Any]:
    """Return the statistics of the intensity, from 0 to 1, for each color channel."""
    intensities = np.linspace(0, 1, len(histogram))
    observed_intensities = intensities[histogram > 0]
    mean = np.average(intensities, weights=histogram)
    stats = {
        "min": observed_intensities[0],
        "max": observed_intensities[-1],
        "mean": mean,
        "std": np.average((intensities - mean) ** 2, weights=histogram) ** 0.5,
    }
    return {name: [[[float(value)]]] * 3 for name, value in stats.items()} | {"count": [image_count]}


def _compute_psi0_stats(episodes: list[_ExportedEpisode]) -> dict[str, Any]:
    stats = {}
    for name in _VECTOR_COLUMNS:
        values = np.concatenate([_make_vector_columns(episode)[name] for episode in episodes])
        lower_quantile, upper_quantile = np.quantile(values, [0.01, 0.99], axis=0).tolist()
        stats[name] = _compute_stats(values) | {"q01": lower_quantile, "q99": upper_quantile}
    return stats


def _write_metadata(
    root: Path,
    dataset: Dataset,
    statistics: NormalizationStats,
    episodes: list[_ExportedEpisode],
    episode_stats: list[dict[str, Any]],
) -> None:
    prompt = dataset.task.prompt
    policy_metadata = {
        "format": EXPORT_FORMAT,
        "task": dataset.task.as_dict(),
        "statistics": statistics.as_dict(),
        "setup": dataset.setup,
    }
    records_by_file: dict[str, list[dict[str, Any]]] = {
        "meta/info.json": [_make_info(episodes, dataset.task.walks)],
        "meta/tasks.jsonl": [{"task_index": 0, "task": prompt}],
        "meta/episodes.jsonl": [
            {"episode_index": index, "tasks": [prompt], "length": episode.row_count}
            for index, episode in enumerate(episodes)
        ],
        "meta/episodes_stats.jsonl": episode_stats,
        "meta/stats_psi0.json": [_compute_psi0_stats(episodes)],
        EXPORT_METADATA_FILE: [policy_metadata],
    }
    (root / "meta").mkdir()
    for name, records in records_by_file.items():
        (root / name).write_text("".join(json.dumps(record) + "\n" for record in records))


def _make_info(episodes: list[_ExportedEpisode], walks: bool) -> dict[str, Any]:
    action_names = [*_POSE_NAMES, *(f"{side}_force" for side in names.SIDES)]
    if walks:
        action_names += [f"base_{field}" for field in VELOCITY_FIELDS]
    schema: dict[str, Any] = {}
    for name in _IMAGE_COLUMNS:
        schema[name] = {"dtype": "image", "shape": [*IMAGE_SHAPE, 3], "names": ["height", "width", "channel"]}
    for name, element_names in (("states", _POSE_NAMES), ("action", action_names)):
        schema[name] = {"dtype": "float32", "shape": [len(element_names)], "names": element_names}
    for name, dtype in _SCALAR_COLUMN_DTYPES.items():
        schema[name] = {"dtype": dtype, "shape": [1], "names": None}
    return {
        "codebase_version": "v2.1",
        "robot_type": "unitree_g1_wtumi",
        "total_episodes": len(episodes),
        "total_frames": sum(episode.row_count for episode in episodes),
        "total_tasks": 1,
        "total_videos": 0,
        "total_chunks": (len(episodes) - 1) // _EPISODES_PER_DIRECTORY + 1,
        "chunks_size": _EPISODES_PER_DIRECTORY,
        "fps": round(1 / PLAN_PERIOD_S),
        "splits": {"train": f"0:{len(episodes)}"},
        "data_path": _DATA_PATH,
        "video_path": None,
        "features": schema,
    }
