"""Maps the controllers' buttons to control services, and their sticks to a base velocity."""

from collections.abc import Container

import numpy as np

from wtumi_core import names
from wtumi_core.signals import Array, ControlStatus, State
from wtumi_xr.pico.sample import AXES, LEFT, RIGHT, Sample

LONG_PRESS_DURATION_S = 1.0  # For the services that an accidental touch must not request.
_STOP_BUTTONS = {"left_stick", "right_stick"}
# The time for which each button must be held, in order of priority.
_PRESS_DURATIONS_S = {
    "B": 0.0,
    "A": 0.0,
    "X": LONG_PRESS_DURATION_S,
    "Y": LONG_PRESS_DURATION_S,
    "menu": LONG_PRESS_DURATION_S,
}
# The controller that must be tracked for a button to count. The buttons that hold and stop always count.
_REQUIRED_CONTROLLERS = {"A": RIGHT, "X": LEFT, "Y": LEFT, "menu": LEFT}

_STICK_DEADBAND = 0.15
# The axes that give the forward, leftward and yaw velocity.
_STICK_AXIS_INDICES = [AXES.index("left_y"), AXES.index("left_x"), AXES.index("right_x")]
_STICK_AXIS_SIGNS = [1, -1, -1]


class ButtonMapper:
    """Counts a button once per press, and not if it was already pressed when tracking began."""

    def __init__(self) -> None:
        """Start with the buttons' state unknown."""
        self._press_times: dict[str, float] = {}
        self._consumed_buttons: set[str] | None = None  # Ignored until released. None while the state is unknown.
        self._was_stop_pressed = False

    def reset(self) -> None:
        """Forget the buttons' state, which freezes together with the poses when the headset is lost."""
        self._press_times = {}
        self._consumed_buttons = None

    def detect_request(self, sample: Sample, untracked_devices: Container[int], status: ControlStatus) -> str | None:
        """Add the next sample.

        Args:
            sample: The next sample.
            untracked_devices: The indices of the devices with a tracking error. A frozen controller's buttons freeze
                too, so it may only hold or stop.
            status: The current status, which selects the service of Y and of the menu button.

        Returns:
            The name of the service that the operator requests, or None.
        """
        pressed_buttons = sample.buttons
        now = sample.receive_time
        is_stop_pressed = pressed_buttons >= _STOP_BUTTONS
        is_new_stop = is_stop_pressed and not self._was_stop_pressed
        self._was_stop_pressed = is_stop_pressed
        self._press_times = {button: self._press_times.get(button, now) for button in pressed_buttons}

        if self._consumed_buttons is None or is_stop_pressed:
            self._consumed_buttons = set(pressed_buttons)
        self._consumed_buttons &= pressed_buttons
        for button, device_index in _REQUIRED_CONTROLLERS.items():
            if button in pressed_buttons and device_index in untracked_devices:
                self._consumed_buttons.add(button)

        pending_buttons = pressed_buttons - self._consumed_buttons
        due_buttons = [
            button
            for button, duration in _PRESS_DURATIONS_S.items()
            if button in pending_buttons and now - self._press_times[button] >= duration
        ]
        self._consumed_buttons.update(due_buttons)
        if is_new_stop:
            return "stop"
        return _get_service(due_buttons[0], status) if due_buttons else None


class StickMapper:
    """Walks with the left stick and turns with the right one, once both have been centered."""

    def __init__(self, max_velocity: tuple[float, ...]) -> None:
        """Map full deflection to `max_velocity`: forward and sideways in m/s, and yaw in rad/s."""
        self._max_velocity = np.array(max_velocity)
        self._is_armed = False

    def compute_velocity(self, sample: Sample, is_allowed: bool) -> Array:
        """Return the (3,) forward, leftward and yaw velocity of `sample`, which is zero unless `is_allowed`."""
        deflections = np.clip(sample.axes[_STICK_AXIS_INDICES] * _STICK_AXIS_SIGNS, -1, 1)
        fractions = np.sign(deflections) * np.maximum(np.abs(deflections) - _STICK_DEADBAND, 0) / (1 - _STICK_DEADBAND)
        self._is_armed = is_allowed and (self._is_armed or not fractions.any())
        return self._max_velocity * fractions if self._is_armed else np.zeros(3)


def _get_service(button: str, status: ControlStatus) -> str:
    services = {
        "B": "hold",
        "A": "start",
        "X": names.DISCARD_SERVICE,
        "Y": "release" if status.gripping else "grasp",
        "menu": "reset" if status.state == State.STOPPED else "enable",
    }
    return services[button]
