import av
import numpy as np
import pytest

SHORT_TASK_SOURCE = """import dataclasses
from wtumi_trials.task import load_task
TASK = dataclasses.replace(load_task("ball"), duration=0.8)"""


def test_video_concatenates_trials_and_changes_no_result(tmp_path, wtumi, policy):
    task_path = tmp_path / "short.py"
    task_path.write_text(SHORT_TASK_SOURCE)
    video_path = tmp_path / "vidéo 1.mp4"
    command = ("eval", "--task", task_path, "--policy", policy.directory, "--trials", 2, "--workers", 1)
    trials = wtumi(*command, "--video", video_path)["trials"]
    assert [trial.pop("video_s") for trial in trials] == [0, 0.8]
    assert trials == wtumi(*command)["trials"]
    assert {path.name for path in tmp_path.iterdir()} == {task_path.name, video_path.name}

    with av.open(video_path) as video:
        frames = list(video.decode(video=0))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(40) / 25)
    first_image, last_image = (frames[index].to_ndarray(format="rgb24")[:, :480].astype(int) for index in (0, 19))
    is_ball_blue = first_image[..., 2] - first_image[..., 0] > 60
    assert is_ball_blue.mean() > 0.01
    assert (np.abs(first_image - last_image) > 50).mean() > 0.002
