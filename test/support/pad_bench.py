"""Five mock pads on serial lines, and a scripted user who follows the prompts of the calibration commands."""

import contextlib
import json
import re
import subprocess
import time

import numpy as np

from support.live_graphs import WTUMI_COMMAND
from support.mock_hardware import PeriodicThread
from wtumi_core import names
from wtumi_core.device_config import DeviceDirectory, SensorConfig
from wtumi_core.signals import MAX_GAP_S
from wtumi_sim.mock.tactile import MockTactileSensor
from wtumi_sim.tactile_model import ContactPoint, SimulatedPad

# The calibration commands are not told how each sensor is mounted, and have to find it out.
_MOUNTING_BY_PAD = {
    "left_palm": {"model": "sensx160", "flip_rows": True},
    "right_palm": {"model": "sensx160", "flip_columns": True},
    "chest": {"model": "sensx187", "flip_rows": True, "flip_columns": True},
    "left_forearm": {"model": "flexitac", "crop": (0, 6, 16, 26)},
    "right_forearm": {"model": "flexitac", "wire": (16, 26), "flip_rows": True},
}
# These are the directions of each pad's x and y axes, as seen by its wearer.
_AXIS_DIRECTIONS_BY_PAD = {
    "left_palm": ("forward", "up"),
    "right_palm": ("forward", "down"),
    "chest": ("down", "left"),
    "left_forearm": ("right", "forward"),
    "right_forearm": ("right", "forward"),
}
# Each step is the text that the user types, and the force in N that is on the pad at that time.
_LOAD_STEPS = (
    ("500", 0),  # The unit is missing, so the command asks again.
    ("200 g", 200 * 9.81e-3),
    ("9 N", 0.9),  # This is a typing error, which the next step takes back.
    ("undo", 0),
    ("0,5 kg", 0.5 * 9.81),
    ("9.8N", 9.8),
    ("1500 G", 1500 * 9.81e-3),
    ("2 kg", 2 * 9.81),
    ("2.5kg", 2.5 * 9.81),
    ("", 0),
)
_FRAME_RATE_HZ = 100
# Force calibration averages a fixed number of frames for each load, so a faster sensor shortens it.
_CALIBRATION_SPEEDUP = 3
_FINGERTIP_COUNTS = 3000


class PadBench(contextlib.ExitStack):
    """Five mock sensors that send frames from a thread.

    Attributes:
        devices: The devices directory that the calibration commands write.
        sensors: The mock sensors, by pad name.
        contacts: The contacts on each pad, by pad name.
        pressed_chest_taxels: The flat index or slice of the chest taxels under a fingertip or a palm, or None.
    """

    def __init__(self, directory, rig):
        super().__init__()
        self._rig = rig
        self.devices = DeviceDirectory(directory / "my devices é")
        self.contacts = {}
        self.pressed_chest_taxels = None
        self._fast_pad_name = None
        self._pads = {name: self.create_pad(name) for name in rig.pads}
        self.sensors = {}
        for index, (name, mounting) in enumerate(_MOUNTING_BY_PAD.items()):
            port = directory / f"tty{(3 * index + 1) % 5}"  # The order of the ports differs from that of the pads.
            self.sensors[name] = MockTactileSensor(SensorConfig.from_model_defaults(port=str(port), **mounting))
            self.callback(self.sensors[name].unplug)
        self.enter_context(PeriodicThread(_FRAME_RATE_HZ, self._send_frames))

    @property
    def ports(self):
        return sorted(sensor.config.port for sensor in self.sensors.values())

    def create_pad(self, name):
        """Create a new model of the same sensor. No other thread may read the sending thread's models."""
        rng = np.random.default_rng([90_000, list(self._rig.pads).index(name)])
        return SimulatedPad(self._rig.pads[name], rng)

    def remove_loads(self):
        self.contacts = {}
        self.pressed_chest_taxels = None
        time.sleep(0.08)

    def run_interactive(self, *arguments, respond):
        """Run a `wtumi` command on these devices, and return its JSON result.

        `respond` receives each line that the command prints, and returns the text to type, or None.
        """
        command = [*WTUMI_COMMAND, *map(str, arguments), "--devices", self.devices.directory, "--json"]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen(["timeout", "100", *command], text=True, **pipes) as process:
            for line in process.stderr:
                print(line, end="")
                response = respond(line)
                if response is not None:
                    print(response, file=process.stdin, flush=True)
            self.remove_loads()
            assert process.wait() == 0
            return json.loads(process.stdout.read())

    def calibrate_pads(self):
        """Run `wtumi calibrate pads`, and press the wrong pad at the first prompt."""
        wrong_pads = ["right_palm"]

        def respond(line):
            if prompt := re.match(r"(\w+): press the corner .* is (.*) and (.*)\.", line):
                name, *directions = prompt.groups()
                contact = self._make_corner_contact(name, directions)
                self.remove_loads()
                self.contacts = {wrong_pads.pop() if wrong_pads else name: [contact]}
            if "Enter" in line:
                return ""
            return f"gel-{line[0]}" if "Write a name" in line else None

        self.run_interactive("calibrate", "pads", *self.ports, respond=respond)

    def calibrate_force(self):
        """Run `wtumi calibrate force` with weights, and return its report."""
        pending_steps = []

        def respond(line):
            if prompt := re.match(r"Lay (\w+) face up", line):
                self.remove_loads()
                self._fast_pad_name = prompt[1]
                pending_steps[:] = [(prompt[1], text, force) for text, force in _LOAD_STEPS]
                return ""
            if line.startswith("Put a load on"):
                palm, text, force = pending_steps.pop(0)
                self.contacts = {palm: [ContactPoint(0, 0, force)] if force else []}
                time.sleep(MAX_GAP_S + 0.02)  # After such a pause, the command discards the previous load's frames.
                return text
            return None

        report = self.run_interactive("calibrate", "force", respond=respond)
        self._fast_pad_name = None
        return report

    def _make_corner_contact(self, name, directions):
        axes = zip(directions, _AXIS_DIRECTIONS_BY_PAD[name], strict=True)
        signs = [1 if direction.endswith(positive_direction) else -1 for direction, positive_direction in axes]
        x, y = 0.85 * self._rig.pads[name].compute_taxel_positions().max(axis=0) * signs
        return ContactPoint(x, y, 0.4 if name in names.PALMS else 3.0)

    def _send_frames(self):
        for name, sensor in self.sensors.items():
            for _ in range(_CALIBRATION_SPEEDUP if name == self._fast_pad_name else 1):
                sensor.send(self._read_counts(name))

    def _read_counts(self, name):
        counts = self._pads[name].read(self.contacts.get(name, []))
        pressed_taxels = self.pressed_chest_taxels  # The test's thread may replace the attribute at any time.
        if name == names.CHEST and pressed_taxels is not None:
            counts.flat[pressed_taxels] = _FINGERTIP_COUNTS
        return counts
