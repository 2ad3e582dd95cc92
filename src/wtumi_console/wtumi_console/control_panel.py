"""The console's panel for a running graph: the stop button, the safety state, the commands and the diagnostics."""

import queue
import time
from collections.abc import Collection, Sequence
from html import escape

import viser

from wtumi_console.control_client import ControlClient, DiagnosticReport
from wtumi_console.server import run_script
from wtumi_core import names
from wtumi_core.ros.node import OK, WARN
from wtumi_core.signals import ControlStatus, State

_GREEN = "#1b7f3b"
_AMBER = "#a15c00"
_RED = "#c92a2a"
_GRAY = "#495057"
# The command of each button, by the title of its group and its label.
_BUTTON_GROUPS = {
    "Episode": {"Start": "start", "End": "hold", "Discard": names.DISCARD_SERVICE},
    "Trial": {"Success": names.SUCCESS_SERVICE, "Failure": names.FAILURE_SERVICE},
    "Arms": {"Grasp": "grasp", "Release": "release", "Reset": "reset"},
}
_STYLE = """<style>
button:has(.icon-tabler-hand-stop) { height: 3em !important; font-size: 1.9em !important; font-weight: 700 !important }
.icon-tabler-hand-stop { translate: -0.5em }
.wtumi { padding: 0.2em 0.8em 0.6em; font-size: 0.85em; overflow-wrap: anywhere }
.wtumi .banner { color: white; border-radius: 4px; padding: 0.5em 0.7em; height: 6.2em; overflow: auto }
.wtumi table { width: 100%; border-collapse: collapse }
.wtumi td, .wtumi th { text-align: left; vertical-align: top; padding: 0.1em 0.5em 0.1em 0; white-space: nowrap }
.wtumi td:last-child { white-space: normal; width: 100% }
</style>"""
# viser ignores a hotkey in a text input, in the command palette and with a modifier. This listener runs before any
# widget's, and repeats each Esc as a plain one on the root element. The flag prevents a second one after a reconnect.
_FORWARD_ESCAPE_SCRIPT = """
if (!window.wtumiForwardsEscape) {
  window.wtumiForwardsEscape = true;
  window.addEventListener("keydown", (event) => {
    if (event.isTrusted && (event.key === "Escape" || event.code === "Escape")) {
      document.documentElement.dispatchEvent(new KeyboardEvent("keydown", { key: "Escape", code: "Escape" }));
    }
  }, { capture: true });
}
"""


class ControlPanel:
    """Shows a `ControlClient`'s state, and queues the operator's commands.

    Attributes:
        pending_commands: The names of the commands that were clicked, in order. The server's thread fills it.
    """

    def __init__(self, gui: viser.GuiApi, commands: Collection[str], node_names: Sequence[str], help_text: str) -> None:
        """Add the panel to `gui`.

        Args:
            gui: The server's GUI.
            commands: The commands that get a button. The stop button is always there.
            node_names: The nodes whose diagnostics are shown.
            help_text: HTML that is shown under the buttons.
        """
        self.pending_commands: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._node_names = node_names
        gui.add_html(_STYLE)
        gui.add_button("STOP", color=(201, 42, 42), icon=viser.Icon.HAND_STOP).on_click(self._on_stop)
        gui.add_command("Stop", hotkey="escape").on_trigger(self._on_stop)
        run_script(gui, _FORWARD_ESCAPE_SCRIPT)
        self._status_html = gui.add_html("")
        for title, buttons in _BUTTON_GROUPS.items():
            labels = [label for label, command in buttons.items() if command in commands]
            if labels:
                gui.add_button_group(title, labels).on_click(self._on_button)
        gui.add_html(f"<div class=wtumi>{help_text}</div>")
        self._diagnostics_html = gui.add_html("", order=1e9)  # last, also after widgets that are added later

    def update(self, client: ControlClient) -> None:
        """Show the state of `client`. viser sends only the content that has changed."""
        recording = "<b>recording</b>" if client.is_recording else f"<b style='color:{_AMBER}'>not recording</b>"
        reply_color = _RED if client.is_unconfirmed else _GRAY
        self._status_html.content = (
            f"<div class=wtumi>{_format_banner(client.status)}"
            f"<p style='margin:0.5em 0'>{escape(client.episode_summary)}; {recording}</p>"
            f"<div style='height:3em; color:{reply_color}'>{escape(client.reply_text)}</div></div>"
        )
        header = "<tr><th>Node</th><th>Hz</th><th>Late</th><th>Health</th></tr>"
        rows = "".join(_format_diagnostics_row(name, client.get_diagnostics(name)) for name in self._node_names)
        self._diagnostics_html.content = f"<div class=wtumi><table>{header}{rows}</table></div>"

    # viser runs coroutines in the order of the clicks, but plain functions on a thread pool.
    async def _on_stop(self, _: object) -> None:
        self.pending_commands.put("stop")

    async def _on_button(self, event: viser.GuiEvent[viser.GuiButtonGroupHandle]) -> None:
        if command := _BUTTON_GROUPS[event.target.label].get(event.target.value):
            self.pending_commands.put(command)


def _get_banner_color(status: ControlStatus | None) -> str:
    if status is None or status.fault or status.state == State.STOPPED:
        return _RED
    return _GREEN if status.state == State.ACTIVE else _GRAY


def _format_banner(status: ControlStatus | None) -> str:
    """Format the safety state, with a clock that shows whether the page is still being updated."""
    state = status.state if status else "unknown"
    reason = status.reason if status else "the node that publishes the safety state sends no diagnostics"
    return (
        f"<div class=banner role=status style='background:{_get_banner_color(status)}'>"
        f"<span style='float:right'>{time.strftime('%H:%M:%S')}</span>"
        f"<b style='font-size:1.5em'>{escape(state)}</b><br>{escape(reason)}</div>"
    )


def _format_diagnostics_row(node_name: str, report: DiagnosticReport) -> str:
    has_cycles = report.values.get("cycles", "0") != "0"
    integer_rate = report.values.get("rate_hz", "").partition(".")[0] if has_cycles else ""
    texts = (node_name, integer_rate, report.values.get("overruns", ""), report.message)
    cells = "".join(f"<td>{escape(text)}</td>" for text in texts)
    color = {OK: _GREEN, WARN: _AMBER}.get(report.level, _RED)
    return f"<tr style='color:{color}'>{cells}</tr>"
