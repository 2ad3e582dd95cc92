"""The console in headless Chromium."""

import contextlib
import hashlib
import os
import signal
import time
from pathlib import Path

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from playwright.sync_api import expect

from support.browser import find_free_port, is_listening, needs_browser, open_console_page
from support.live_graphs import WTUMI_COMMAND, ProbeNode, create_unique_namespace, run_in_background
from support.mock_hardware import MockHardware, needs_g1
from support.synthetic_bags import write_bag
from wtumi import load_episodes
from wtumi_console.control_panel import ControlPanel
from wtumi_console.server import ConsoleServer
from wtumi_core import names
from wtumi_core.errors import WtumiError
from wtumi_core.ros import conversions

pytestmark = [pytest.mark.live, needs_browser]

THREE_EPISODE_MARKERS = [(0, "start"), (2, "stop"), (2.5, "start"), (4.5, "stop"), (5, "start"), (7, "stop")]
TORSO_POSITION_IN_PELVIS = np.array([-0.004, 0, 0.044])
# The vertical arrow of the handle that moves both palms, from the midpoint of the palms.
SHARED_ARROW_OFFSET = np.array([0, 0, 0.2 + 0.11])


def click_button(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def project_to_page(page, point_in_pelvis):
    """Return the pixel coordinates of a point, for a pinhole camera at the console's initial view."""
    look_at = np.array([0.13, 0, 0.2])
    camera_position = look_at + 1.15 * (np.array([1.2, 0.3, 0.85]) - look_at)
    forward = (look_at - camera_position) / np.linalg.norm(look_at - camera_position)
    right = np.cross(forward, [0, 0, 1]) / np.hypot(*forward[:2])
    x, y, depth = np.array([right, np.cross(forward, right), forward]) @ (point_in_pelvis - camera_position)
    canvas = page.locator("canvas").first.bounding_box()
    focal_length = canvas["height"] / 2 / np.tan(0.45)
    return (
        canvas["x"] + canvas["width"] / 2 + focal_length * x / depth,
        canvas["y"] + canvas["height"] / 2 + focal_length * y / depth,
    )


def find_console_pid(graph_process):
    child_pids = Path(f"/proc/{graph_process.pid}/task/{graph_process.pid}/children").read_text().split()
    return next(int(pid) for pid in child_pids if "spawn_main" in Path(f"/proc/{pid}/cmdline").read_text())


def hash_files(directory):
    return {path.name: hashlib.sha256(path.read_bytes()).digest() for path in directory.iterdir()}


def test_mouse_teleoperation_records_demonstration(tmp_path):
    namespace = create_unique_namespace()
    port = find_free_port()
    arguments = [
        "operator:=console",
        "use_sim_time:=true",
        f"namespace:={namespace}",
        f"console_port:={port}",
        "record:=true",
        f"bag:={tmp_path / 'bag'}",
    ]
    with run_in_background(*WTUMI_COMMAND, "run", "teleop", *arguments), ProbeNode(namespace) as probe:
        probe.wait_until(lambda: is_listening(port) and probe.status["state"] == "holding")
        with open_console_page(port) as page:
            click_button(page, "Discard")
            expect(page.get_by_text("there is no episode to discard yet")).to_be_visible()
            click_button(page, "Grasp")
            probe.wait_for_state("grasped")
            click_button(page, "Start")
            expect(page.get_by_role("status")).to_contain_text("active")
            expect(page.get_by_text("1 episode; recording")).to_be_visible()
            probe.wait_for_state("active")

            start_positions = np.array(probe.status["target"])[:, :3]
            left_targets = probe.collect_messages(PoseStamped, names.TARGET_POSE_TOPIC.format("left"))
            arrow_position = TORSO_POSITION_IN_PELVIS + start_positions.mean(axis=0) + SHARED_ARROW_OFFSET
            lift = np.array([0, 0, 0.04])
            page.mouse.move(*project_to_page(page, arrow_position))
            page.mouse.down()
            page.mouse.move(*project_to_page(page, arrow_position + lift), steps=3)
            page.mouse.up()
            min_height = start_positions[0, 2] + 0.036
            probe.wait_until(lambda: left_targets and conversions.from_pose(left_targets[-1].pose)[2] > min_height, 30)
            page.screenshot(path=tmp_path / "dragged.png")
            click_button(page, "End")
            probe.wait_for_state("holding")
            assert np.array(probe.status["target"])[:, :3] == pytest.approx(start_positions + lift, abs=0.004)

            click_button(page, "Success")
            expect(page.get_by_text("1 episode, 1 succeeded")).to_be_visible()
            page.keyboard.press("Escape")
            probe.wait_for_state("stopped")
    (episode,) = load_episodes(tmp_path / "bag")
    assert episode.mode == "teleop"
    assert episode.success is True
    # The force falls once the hands are lifted, so a mean over the episode would depend on the browser's speed.
    assert episode.forces[episode.times < 0.2].mean(axis=0).min() > 1


@needs_g1
def test_console_can_stop_g1_but_cannot_move_or_block_it(tmp_path):
    port = find_free_port()
    with (
        MockHardware(tmp_path) as hardware,
        hardware.run_graph("teleop", operator="external", console="true", console_port=port) as graph_process,
    ):
        with pytest.raises(WtumiError, match="never moves a real robot"):
            hardware.build_node_parameters("teleop", operator="console")
        probe = hardware.probe
        probe.wait_until(lambda: is_listening(port) and probe.status["state"])
        with open_console_page(port) as page:
            expect(page.get_by_role("status")).to_contain_text("disabled")
            expect(page.get_by_role("row").filter(has_text="tactile")).to_contain_text("streaming")
            button_labels = set(page.get_by_role("button").all_inner_texts())
            assert {"STOP", "End", "Discard"} <= button_labels
            assert not {"Start", "Grasp", "Release", "Reset"} & button_labels
            click_button(page, "STOP")
            probe.wait_for_state("stopped")

        namespace = probe.node.get_namespace()
        clients = probe.node.get_client_names_and_types_by_node("console", namespace)
        publishers = probe.node.get_publisher_names_and_types_by_node("console", namespace)
        assert {name.rpartition("/")[2] for name, _ in clients} == {"stop", "hold", "discard", "success", "failure"}
        assert {name for name, _ in publishers} == {"/diagnostics", "/rosout", "/parameter_events"}

        os.kill(find_console_pid(graph_process), signal.SIGSTOP)
        assert probe.call_service("reset").success
        probe.wait_for_state("disabled")
        assert hardware.send_command_and_wait("enable") == "holding"
        os.kill(find_console_pid(graph_process), signal.SIGKILL)
        assert probe.call_service("ready").success
        probe.wait_for_state("ready")


def test_player_shows_episodes_and_annotates_without_changing_bag(tmp_path, wtumi):
    task_name = "<img src=x onerror=x()>"  # it and the bag's name must be shown as text
    bag = write_bag(tmp_path / "démo <b>ag", end=7.3, markers=THREE_EPISODE_MARKERS, session={"task": task_name})
    original_hashes = hash_files(bag)
    port = find_free_port()
    with run_in_background(*WTUMI_COMMAND, "console", bag, "--port", port) as player_process:
        while not is_listening(port):
            assert player_process.poll() is None
            time.sleep(0.1)
        with open_console_page(port) as page:
            expect(page.get_by_text(task_name)).to_contain_text("démo <b>ag, episode 0")
            expect(page.get_by_role("slider")).to_have_attribute("aria-valuenow", "2")
            click_button(page, "Next")
            expect(page.get_by_text("episode 1")).to_be_visible()
            page.locator("input[type=text]:visible, input:not([type]):visible").last.fill("slipped")
            click_button(page, "Bad")
            expect(page.get_by_text("marked as bad: slipped")).to_be_visible()
    assert [episode["status"] for episode in wtumi("data", "inspect", bag)["episodes"]] == ["ok", "discarded", "ok"]
    assert hash_files(bag) == original_hashes


def test_escape_sends_stop_regardless_of_keyboard_focus(tmp_path):
    with contextlib.closing(ConsoleServer(0, "test")) as server:
        panel = ControlPanel(server.gui, commands=["stop"], node_names=[], help_text="Esc stops too.")
        server.gui.add_slider("Forward", min=-0.4, max=0.4, step=0.02, initial_value=0.0)

        def assert_key_stops(key):
            page.keyboard.press(key)
            assert panel.pending_commands.get(timeout=30) == "stop"

        with open_console_page(server.get_port()) as page:
            velocity_input = page.locator("input[inputmode=decimal]:visible")
            velocity_input.fill("0.2")
            expect(velocity_input).to_be_focused()
            assert panel.pending_commands.empty()
            assert_key_stops("Escape")

            velocity_input.blur()
            assert_key_stops("Shift+Escape")

            page.keyboard.press("Control+k")
            search_input = page.get_by_placeholder("Search commands...")
            search_input.fill("no such command")
            page.screenshot(path=tmp_path / "palette.png")
            assert panel.pending_commands.empty()
            assert_key_stops("Escape")
            expect(search_input).to_be_hidden()
