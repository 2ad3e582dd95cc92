"""The client and the XRoboToolkit SDK, against a mock PC Service."""

import json
import time

import numpy as np
import pytest

from support.mock_hardware import MockPico, needs_pico
from support.person import make_sample
from wtumi_core.errors import WtumiError
from wtumi_sim.mock.pico_service import TrackerList, build_app_message
from wtumi_xr.pico.client import PicoClient
from wtumi_xr.pico.sample import HEAD, TRACKER


def wait_for_sample(client, condition=lambda _: True, timeout=20):
    """Return the first sample that meets `condition`, or None after `timeout` (s)."""
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        for sample in client.read_samples():
            if condition(sample):
                return sample
        time.sleep(0.01)
    return None


def send_head_pose_text(pico, text):
    message = build_app_message(make_sample(1, pico.poses))
    message["Head"]["pose"] = text
    pico.service.send(json.dumps(message))


def has_tracker(sample):
    return sample.poses[TRACKER].any()


@needs_pico
def test_client_delivers_samples_and_restarts_aborted_sdk():
    with MockPico() as pico, PicoClient(pico.service.port) as client:
        pico.axes = {"left_y": 0.5, "right_grip": 1.0}
        pico.buttons = {"B", "X", "menu"}
        sample = wait_for_sample(client, lambda sample: sample.buttons)
        assert sample.poses == pytest.approx(pico.poses, abs=1e-3)
        assert sample.buttons == pico.buttons
        assert sample.axes.tolist() == [0, 0.5, 0, 0, 0, 0, 0, 1]
        with pytest.raises(WtumiError, match="another wtumi program"):
            PicoClient(pico.service.port)

        pico.is_sending = False
        time.sleep(0.1)
        send_head_pose_text(pico, "1,2,3,0,0,0,1")  # 1 m to the right, 2 m up and 3 m back.
        sample = wait_for_sample(client, lambda sample: sample.poses[HEAD, 2] > 1)
        assert sample.poses[HEAD, :3].tolist() == [-3, -1, 2]
        assert wait_for_sample(client, timeout=0.3) is None  # The SDK still returns every value, including the grip.

        aborting_process = client._process
        send_head_pose_text(pico, "a,b,c,d,e,f,g")
        assert aborting_process.wait(10) != 0
        pico.is_sending = True
        assert wait_for_sample(client)
    assert client._process.returncode == 0


@needs_pico
def test_tracker_is_restored_when_second_tracker_is_switched_off():
    with MockPico() as pico, PicoClient(pico.service.port) as client:
        plate_pose = pico.poses[TRACKER]
        other_pose = plate_pose + np.eye(7)[0]
        for live_poses in ({"other": other_pose, "plate": plate_pose}, {"plate": plate_pose, "other": other_pose}):
            pico.tracker_poses = live_poses
            assert wait_for_sample(client, lambda sample: not has_tracker(sample))
            assert wait_for_sample(client, has_tracker, timeout=0.1) is None
            pico.tracker_poses = {"plate": plate_pose}
            sample = wait_for_sample(client, has_tracker, timeout=5)
            assert sample is not None
            assert sample.poses[TRACKER] == pytest.approx(plate_pose, abs=1e-3)


def test_mock_tracker_list_never_shrinks():
    first_pose = np.array([0.3, 0.1, 0.1, 0, 0, 0, 1])
    second_pose = np.array([0.3, -0.1, 0.1, 0, 0, 0, 1])
    tracker_list = TrackerList()
    tracker_list.update({"first": first_pose, "second": second_pose})
    motion = tracker_list.update({"second": second_pose})
    assert motion["len"] == 1
    assert [entry["sn"] for entry in motion["joints"]] == ["second", "second"]
