"""Plays the episodes of bags back in the browser, and annotates them."""

import contextlib
import dataclasses
import functools
import queue
import time
from collections.abc import Callable, Sequence
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from wtumi_console.scene import Scene
from wtumi_console.server import ConsoleServer
from wtumi_console.tactile_panel import TactilePanel, read_force_sample
from wtumi_core.errors import WtumiError
from wtumi_core.rig import Rig
from wtumi_core.signals import PLAN_PERIOD_S
from wtumi_core.utils.signal_handling import catch_interrupts
from wtumi_data.bag.message_index import MessageIndex
from wtumi_data.bag.snapshot import TopicSnapshot, create_message_index_loader
from wtumi_data.episodes import annotations
from wtumi_data.episodes.loader import Episode, read_episodes
from wtumi_trials.task import BUILT_IN_TASKS, Task, load_task

_FRAME_PERIOD_S = 0.05
_MAX_PLOT_POINT_COUNT = 600
_PLAYBACK_SPEEDS = {"0.25x": 0.25, "1x": 1.0, "4x": 4.0}


def play_bags(
    bag_paths: Sequence[Path],
    rig: Rig,
    *,
    port: int,
    task: Task | None = None,
    namespace: str | None = None,
    log: Callable[[list[str]], None],
) -> list[Episode]:
    """Serve the player until SIGINT or SIGTERM.

    Args:
        bag_paths: Bags, or directories that contain bags.
        rig: The robot and the pads to draw.
        port: The port on 127.0.0.1. If it is in use, the next free one is taken.
        task: The task whose object is shown. By default, that is an episode's own task if it is built in.
        namespace: The ROS namespace to read, for bags that have several.
        log: Receives lines for the user: warnings about the bags, and the server's address.

    Returns:
        All episodes with their final annotations, and without their arrays.

    Raises:
        WtumiError: If the bags cannot be read, or contain no episode.
    """
    warnings: list[str] = []
    episodes = [
        dataclasses.replace(episode, frames=None)
        for episode in read_episodes(bag_paths, namespace=namespace, warnings=warnings)
    ]
    log(warnings)
    if not episodes:
        raise WtumiError("these bags contain no episode")
    with contextlib.closing(ConsoleServer(port, "wtumi")) as server, catch_interrupts() as received_signals:
        player = BagPlayer(server, rig, episodes, task, create_message_index_loader(bag_paths, namespace))
        log([f"the console is at {server.address}; Ctrl-C ends it"])
        while not received_signals:
            player.step()
    return player.episodes


class BagPlayer:
    """The player's widgets and playback state. The server's thread only queues actions, which `step` executes.

    Attributes:
        episodes: The episodes, with their current annotations.
    """

    def __init__(
        self,
        server: ConsoleServer,
        rig: Rig,
        episodes: list[Episode],
        task: Task | None,
        load_message_index: Callable[[Path], MessageIndex],
    ) -> None:
        """Add the player to `server`, and open the first episode.

        Args:
            server: The web server.
            rig: The robot and the pads to draw.
            episodes: At least one episode.
            task: The task whose object is shown, or None for each episode's own task if it is built in.
            load_message_index: Opens the bag at a path.
        """
        self.episodes = episodes
        self._task = task
        self._server = server
        self._load_message_index = load_message_index
        self._scene = Scene(server, rig)
        self._tactile_panel = TactilePanel(server.gui, rig)
        self._pending_actions: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._episode_index = 0
        self._playback_time = 0.0  # s from the start of the episode
        self._displayed_time: float | None = None  # the playback time that was last drawn
        self._last_frame_time = 0.0  # s on the monotonic clock
        self._create_widgets()
        self._open_episode(0)

    def step(self) -> None:
        """Execute one queued action, or draw the next frame once it is due."""
        timeout = max(self._last_frame_time + _FRAME_PERIOD_S - time.monotonic(), 0)
        try:
            action = self._pending_actions.get(timeout=timeout)
        except queue.Empty:
            self._advance_playback()
            self._draw_frame()
            return
        try:
            action()
        except (WtumiError, OSError) as error:
            self._update_description(str(error))

    @property
    def _episode(self) -> Episode:
        return self.episodes[self._episode_index]

    def _create_widgets(self) -> None:
        gui = self._server.gui
        # viser's type annotations lack the setters of these widgets.
        self._episode_dropdown: Any = gui.add_dropdown("Episode", self._format_episode_labels())
        navigation_buttons = gui.add_button_group("Go to", ["Previous", "Next"])
        self._description_html = gui.add_html("")
        self._time_slider: Any = gui.add_slider("Time, s", min=0.0, max=1.0, step=PLAN_PERIOD_S, initial_value=0.0)
        self._play_checkbox: Any = gui.add_checkbox("Play", initial_value=True)
        self._speed_dropdown = gui.add_dropdown("Speed", list(_PLAYBACK_SPEEDS), initial_value="1x")
        self._note_input: Any = gui.add_text("Note", "")
        data_buttons = gui.add_button_group("Data", ["Bad", "Good", "Unmark"])
        trial_buttons = gui.add_button_group("Trial", ["Success", "Failure"])

        self._episode_dropdown.on_update(self._make_queued_callback(self._on_episode_selected))
        self._time_slider.on_update(self._make_queued_callback(self._on_seek))
        self._play_checkbox.on_update(self._make_queued_callback(self._on_play_toggled))
        navigation_buttons.on_click(self._make_queued_callback(self._on_navigate))
        data_buttons.on_click(self._make_queued_callback(self._on_annotate))
        trial_buttons.on_click(self._make_queued_callback(self._on_annotate))

    def _make_queued_callback(self, handler: Callable[[Any], None]) -> Callable[[Any], Any]:
        """Return a viser callback that queues a call of `handler` with the widget's value."""

        async def queue_action(event: Any) -> None:
            if event.client:  # an event without a client comes from an assignment in this class
                self._pending_actions.put(functools.partial(handler, event.target.value))

        return queue_action

    def _on_episode_selected(self, label: str) -> None:
        episode_number = int(label.partition(":")[0])
        self._open_episode(episode_number - 1)

    def _on_navigate(self, label: str) -> None:
        self._open_episode(self._episode_index + (1 if label == "Next" else -1))

    def _on_seek(self, playback_time: float) -> None:
        self._playback_time = playback_time
        self._play_checkbox.value = False
        self._time_slider.value = playback_time

    def _on_play_toggled(self, is_playing: bool) -> None:
        if is_playing and self._playback_time >= self._episode.duration:
            self._playback_time = 0.0
            self._play_checkbox.value = True

    def _on_annotate(self, label: str) -> None:
        episode = self._episode
        mark = label.lower() if label.lower() in annotations.FIELD_BY_MARK else "none"
        bag_annotations = annotations.update_annotations(
            episode.bag, {episode.episode_id: episode.index}, mark, self._note_input.value
        )
        annotation = bag_annotations.get(episode.episode_id, annotations.EpisodeAnnotation())
        self.episodes[self._episode_index] = episode.with_annotation(annotation)
        self._update_description()

    def _open_episode(self, index: int) -> None:
        """Start to play the episode at `index`, which wraps around."""
        index %= len(self.episodes)
        episode = self.episodes[index]
        self._message_index = self._load_message_index(episode.bag)
        self._episode_index = index
        self._start_time = episode.start_ns / 1e9

        point_count = min(round(episode.duration / PLAN_PERIOD_S) + 2, _MAX_PLOT_POINT_COUNT)
        plot_times = np.linspace(0, episode.duration, point_count)
        self._force_samples = np.array([read_force_sample(self._get_snapshot(offset)) for offset in plot_times])

        task = self._task
        if task is None and episode.task.lower() in BUILT_IN_TASKS:
            task = load_task(episode.task)
        self._scene.set_object(task.thing if task else None)

        self._playback_time = 0.0
        self._displayed_time = None
        self._last_frame_time = time.monotonic()
        self._time_slider.value = 0.0
        self._time_slider.max = max(round(episode.duration, 2), PLAN_PERIOD_S)
        self._note_input.value = ""
        self._play_checkbox.value = True
        self._update_description()

    def _get_snapshot(self, playback_time: float) -> TopicSnapshot:
        return TopicSnapshot(self._message_index, self._start_time + playback_time)

    def _format_episode_labels(self) -> list[str]:
        return [
            f"{number}: {episode.bag.name} {episode.index}, {episode.mark or episode.status}"
            for number, episode in enumerate(self.episodes, start=1)
        ]

    def _update_description(self, error_message: str = "") -> None:
        episode = self._episode
        labels = self._format_episode_labels()
        self._episode_dropdown.options = labels
        self._episode_dropdown.value = labels[self._episode_index]
        outcome = {None: "", True: ", a success", False: ", a failure"}.get(episode.success, "")
        lines = (episode.name, f"{episode.mode} {episode.task}, {episode.duration:.1f} s{outcome}", episode.reason)
        self._description_html.content = (
            "<div style='padding:0.3em 0.8em; font-size:0.85em; height:9em; overflow:auto; overflow-wrap:anywhere'>"
            f"<b style='color:#c92a2a'>{escape(error_message)}</b><div role=status><b>{episode.status}</b></div>"
            f"{'<br>'.join(map(escape, lines))}</div>"
        )

    def _advance_playback(self) -> None:
        now = time.monotonic()
        elapsed = now - self._last_frame_time
        self._last_frame_time = now
        if self._play_checkbox.value and self._server.get_clients():
            duration = self._episode.duration
            speed = _PLAYBACK_SPEEDS.get(self._speed_dropdown.value, 1.0)
            self._playback_time = min(self._playback_time + speed * elapsed, duration)
            self._time_slider.value = round(self._playback_time, 2)
            self._play_checkbox.value = self._playback_time < duration

    def _draw_frame(self) -> None:
        if self._playback_time == self._displayed_time:
            return
        self._displayed_time = self._playback_time
        snapshot = self._get_snapshot(self._playback_time)
        self._scene.update(snapshot)
        self._tactile_panel.update_heatmaps(snapshot)
        self._tactile_panel.update_plots(self._force_samples, self._start_time, cursor_time=self._playback_time)
