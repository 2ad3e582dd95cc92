import dataclasses

import numpy as np
import pytest

from support.simulation import create_floating_simulator
from wtumi_sim.rendering.camera import Camera
from wtumi_trials.task import load_task


def count_covered_pixels(camera, truth):
    pixels = np.asarray(camera.render(np.zeros(29), truth))
    return (pixels < 255).any(axis=2).sum()


@pytest.mark.parametrize("task_name", ["pillow", "table"])
def test_rendered_object_follows_position_and_size(rig, task_name):
    object_spec = load_task(task_name).thing
    camera = Camera(rig, object_spec, size=60)
    truth = create_floating_simulator(rig, object_spec).get_truth()
    out_of_view = dataclasses.replace(truth, centre=[9, 9, 9])
    enlarged = dataclasses.replace(truth, diameter=1.5 * object_spec.width)
    pixel_count = count_covered_pixels(camera, truth)
    assert count_covered_pixels(camera, out_of_view) < pixel_count
    assert count_covered_pixels(camera, enlarged) > pixel_count
