"""The terminal interface of `wtumi keys`, which calls a control service for each key press."""

import contextlib
import os
import select
import signal
import sys
import termios
import time
import tty
from collections.abc import Iterator

from wtumi.bringup.network import get_network_environment, normalize_namespace
from wtumi.cli.output import print_message
from wtumi.terminal import replace_unprintable
from wtumi_console.control_client import ControlClient
from wtumi_core import names
from wtumi_core.errors import WtumiError
from wtumi_core.ros.executor import open_ros_context, spin
from wtumi_core.ros.node import WtumiNode
from wtumi_core.signals import MOVING_STATES

# A service that moves the arms or discards an episode requires Shift, so typing into the wrong window is harmless.
_SERVICE_BY_KEY = {
    " ": "stop",
    "h": "hold",
    "y": names.SUCCESS_SERVICE,
    "n": names.FAILURE_SERVICE,
    "S": "start",
    "G": "grasp",
    "R": "release",
    "D": names.DISCARD_SERVICE,
    "C": "reset",
}
_QUIT_KEY = "q"
_MOTION_SERVICES = ("start", "grasp", "release")
_POLL_PERIOD_S = 0.01
# A key counts only with no other input for this long before and after it. This rejects pasted text and the escape
# sequences of arrow keys.
_KEY_ISOLATION_S = 0.15
_PENDING_REPLY_DISPLAY_DELAY_S = 1.0
_HOLD_TIMEOUT_S = 10.0


class _KeyboardNode(WtumiNode):
    """Polls the terminal, calls the services, and prints the status whenever it changes.

    Attributes:
        client: The client of the control services.
        is_finished: Whether the operator has quit or the terminal has closed.
        has_requested_motion: Whether this node has called one of `_MOTION_SERVICES`.
    """

    def __init__(self, namespace: str) -> None:
        super().__init__(f"wtumi_keys_{os.getpid()}", namespace=namespace)
        self.client = ControlClient(self, _SERVICE_BY_KEY.values())
        self.is_finished = False
        self.has_requested_motion = False
        self._pending_input = ""  # At most two characters, which distinguishes a single key from a burst.
        self._is_burst_handled = False
        self._last_input_time = 0.0
        self._last_status_line = ""
        self.create_periodic_timer(_POLL_PERIOD_S, self._poll_terminal)

    def _poll_terminal(self) -> None:
        try:
            self._read_input()
            is_idle = time.monotonic() - self._last_input_time > _KEY_ISOLATION_S
            if self._pending_input and is_idle and not self.is_finished:
                if not self._is_burst_handled:
                    self._handle_key(self._pending_input)
                self._pending_input = ""
                self._is_burst_handled = False
            self._print_status()
        except OSError:  # The terminal has closed.
            self.is_finished = True

    def _read_input(self) -> None:
        """Read all available input. `stop` and `hold` are sent at once, even from within a burst."""
        while not self.is_finished and select.select([sys.stdin], [], [], 0)[0]:
            text = os.read(sys.stdin.fileno(), 4096).decode(errors="replace")
            self.is_finished = not text
            self._pending_input = (self._pending_input + text)[-2:]
            self._last_input_time = time.monotonic()
            if " " in text or "h" in text.lower():
                self.client.send_command("stop" if " " in text else "hold")
                self._is_burst_handled = True

    def _handle_key(self, key: str) -> None:
        if key == _QUIT_KEY:
            self.is_finished = True
        elif key in _SERVICE_BY_KEY:
            service_name = _SERVICE_BY_KEY[key]
            reply = self.client.send_command(service_name)
            if reply is not None and service_name in _MOTION_SERVICES:
                self.has_requested_motion = True
        elif key.upper() in _SERVICE_BY_KEY:
            self.client.reply_text = f"{_SERVICE_BY_KEY[key.upper()]} requires Shift"

    def _print_status(self) -> None:
        status = self.client.status
        fields = [
            f"{status.state}: {status.reason}" if status else "no status from a graph",
            self.client.episode_summary,
            "" if self.client.is_recording else "not recording",
            self.client.reply_text,
        ]
        line = " | ".join(filter(None, fields))
        is_key_recent = time.monotonic() < self._last_input_time + _PENDING_REPLY_DISPLAY_DELAY_S
        if line != self._last_status_line and not (self.client.is_reply_pending and is_key_recent):
            print_message(replace_unprintable(line))
            self._last_status_line = line


def run_keyboard_control(namespace: str, network: str) -> str:
    """Read keys until `q`, Ctrl-C or the end of the connection.

    An operator who quits or is disconnected has no stop key any more, so a motion that they started is held.

    Args:
        namespace: The namespace of the running node graph.
        network: `loopback` or `lan`.

    Returns:
        The episode counts of the graph, as text.

    Raises:
        WtumiError: Standard input is not a terminal, or the final `hold` got no reply.
    """
    namespace = normalize_namespace(namespace)
    if not sys.stdin.isatty():
        raise WtumiError("keys requires a terminal; over SSH, use ssh -t")
    os.environ.update(get_network_environment(network))
    nodes: dict[str, WtumiNode] = {}
    with open_ros_context(nodes), _enter_cbreak_mode():
        node = _KeyboardNode(namespace)
        nodes["keys"] = node
        print_message(_format_key_legend())
        signal.signal(signal.SIGHUP, lambda *_: setattr(node, "is_finished", True))
        spin([node], lambda: node.is_finished)
        node.is_finished = True
        episode_summary = node.client.episode_summary
        status = node.client.status
        may_be_moving = status is None or status.state in MOVING_STATES or node.client.is_unconfirmed
        if node.has_requested_motion and may_be_moving:
            _hold_robot(node)
    return episode_summary


def _format_key_legend() -> str:
    entries = [f"{'Space' if key == ' ' else key} {service_name}" for key, service_name in _SERVICE_BY_KEY.items()]
    return ", ".join([*entries, f"{_QUIT_KEY} quit"])


def _hold_robot(node: _KeyboardNode) -> None:
    reply = node.client.send_command("hold")
    deadline = time.monotonic() + _HOLD_TIMEOUT_S
    spin([node], lambda: reply is None or reply.done() or time.monotonic() > deadline)
    if reply is None or not reply.done():
        raise WtumiError("hold got no reply; the robot may still be moving")


@contextlib.contextmanager
def _enter_cbreak_mode() -> Iterator[None]:
    """Disable line editing and echo, and also Ctrl-Z and Ctrl-S, which would silently disable the stop key."""
    original_attributes = termios.tcgetattr(sys.stdin)
    try:
        tty.setcbreak(sys.stdin)
        attributes = termios.tcgetattr(sys.stdin)
        attributes[tty.IFLAG] &= ~termios.IXON
        attributes[tty.CC][termios.VSUSP] = b"\0"
        attributes[tty.CC][termios.VQUIT] = b"\0"
        termios.tcsetattr(sys.stdin, termios.TCSANOW, attributes)
        yield
    finally:
        with contextlib.suppress(termios.error):
            termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, original_attributes)
