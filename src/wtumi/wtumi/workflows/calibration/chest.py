"""Calibrates the GripTac tips and the chest plate against the headset's tracking, for human mode."""

import collections
import dataclasses
import functools
import itertools
import math
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from wtumi.config import Parameters, load_rig
from wtumi.extras import require_module
from wtumi.workflows.arguments import StrPath, check_choice, to_optional_path
from wtumi.workflows.calibration.prompter import MAX_ATTEMPTS, Prompter
from wtumi_core import names
from wtumi_core.device_config import DeviceDirectory, ZeroCalibration
from wtumi_core.errors import WtumiError
from wtumi_core.rig import Rig
from wtumi_core.signals import Array
from wtumi_core.utils.files import check_can_overwrite
from wtumi_tactile import orientation
from wtumi_tactile.serial_port import SensorPortGroup
from wtumi_xr.human.chest_calibration import (
    REFERENCES,
    ChestCalibration,
    PalmLocator,
    compute_flat_palm_error,
    get_griptacs,
)
from wtumi_xr.human.chest_solver import (
    PRESSES_PER_HAND,
    Press,
    UnderconstrainedError,
    compute_mean_press,
    solve_chest_calibration,
)
from wtumi_xr.pico.client import NO_DATA_MESSAGE, PicoClient
from wtumi_xr.pico.tracking import TrackingMonitor, describe_first_error

_PRESS_LOCATIONS = [
    f"{height}, {side}"
    for height in ("at the top", "above the middle", "below the middle", "at the bottom")
    for side in ("on your left", "in the center", "on your right")
]
_LEAN_DIRECTIONS = ("up", "to your left", "down", "to your right", "not at all")
_EXTRA_PRESS_COUNTS = (4, 4)  # Per hand, in each further round.
_MAX_TIP_TAXEL_COUNT = 6
_POSE_WINDOW_S = 0.6 * orientation.PRESS_DURATION_S  # The end of a press, when the hand has stopped moving.
_MIN_POSE_SAMPLE_COUNT = 5
_MAX_POSE_SAMPLE_COUNT = 100
_MAX_FLAT_PALM_ERROR_RAD = math.radians(15)
_CONNECT_TIMEOUT_S = 5.0

Measurement = TypeVar("Measurement")


@dataclasses.dataclass(frozen=True)
class ChestCalibrationResult:
    """The result of `calibrate_chest`.

    Attributes:
        calibration: The calibration.
        calibration_file: The file that stores it.
        flat_palm_errors_deg: The angle between each palm, left and right, and the chest pad that it lay flat on.
    """

    calibration: ChestCalibration
    calibration_file: Path
    flat_palm_errors_deg: list[float]


def calibrate_chest(
    prompter: Prompter,
    *,
    reference: str = "plate",
    device_directory: StrPath | None = None,
    rig_file: StrPath | None = None,
    config_file: StrPath | None = None,
    replace: bool = False,
) -> ChestCalibrationResult:
    """Solve for the tip and plate poses from presses on the chest pad, check both palms, and save the calibration.

    Args:
        prompter: The interface to the operator.
        reference: The tracking reference: `plate`, `tracker` or `head`.
        device_directory: The directory of the sensor configuration and calibrations, by default ~/.config/wtumi.
        rig_file: A rig file, by default config/rig.yaml.
        config_file: A YAML file of parameters that override the defaults, such as the port of the PC Service.
        replace: Whether to overwrite an earlier calibration.

    Returns:
        The calibration and its file.

    Raises:
        WtumiError: The file exists, a device fails, or the presses do not determine the calibration.
    """
    check_choice("reference", reference, REFERENCES)
    devices = DeviceDirectory(to_optional_path(device_directory))
    rig = load_rig(to_optional_path(rig_file))
    settings = Parameters.load(to_optional_path(config_file)).xr
    get_griptacs(rig)  # This rejects a rig without GripTacs.
    check_can_overwrite(devices.chest_file, replace)
    config = devices.load_pads(rig)[names.CHEST]
    require_module("xrobotoolkit_sdk")
    with SensorPortGroup({names.CHEST: config}) as ports, PicoClient(settings.service_port) as headset:
        reader = _PressReader(prompter, ports, headset, TrackingMonitor(settings), REFERENCES[reference])
        reader.connect(devices.load_zero(config), rig.pads[names.CHEST].full_scale)
        prompter.show_message(
            "Stand upright, and look straight ahead throughout." if reference == "head" else "Stand upright."
        )
        prompter.show_message(
            "Hold each press still until the next is requested. Lean the GripTac by about 45 degrees."
        )
        calibration = _calibrate_tips(reader, prompter, rig, reference)
        errors_deg = [
            reader.measure_press(
                f"{side} palm: press its pad flat on the chest pad.",
                side_index,
                functools.partial(_measure_flat_palm_error, rig, calibration, side_index),
            )
            for side_index, side in enumerate(names.SIDES)
        ]
    calibration.save(devices.chest_file, replace)
    return ChestCalibrationResult(calibration, devices.chest_file, errors_deg)


class _TrackingSample(NamedTuple):
    receive_time: float
    poses: Array  # (4, 7)
    errors: dict[int, str]  # By device index.


class _PressReader:
    """Reads the chest pad and the headset together."""

    def __init__(
        self,
        prompter: Prompter,
        ports: SensorPortGroup,
        headset: PicoClient,
        tracking_monitor: TrackingMonitor,
        reference_index: int,
    ) -> None:
        self._prompter = prompter
        self._ports = ports
        self._headset = headset
        self._tracking_monitor = tracking_monitor
        self._reference_index = reference_index
        self._samples: collections.deque[_TrackingSample] = collections.deque(maxlen=_MAX_POSE_SAMPLE_COUNT)
        self._presses: Iterator[tuple[str, Array]] = iter(())

    def connect(self, zero: ZeroCalibration, full_scale: int) -> None:
        """Wait for the headset's first sample, and start to detect presses with the pad's `zero` and `full_scale`."""
        frames = self._stream_frames()
        deadline = time.monotonic() + _CONNECT_TIMEOUT_S
        while not self._samples:
            next(frames)
            if time.monotonic() > deadline:
                raise WtumiError(NO_DATA_MESSAGE)
        self._presses = orientation.detect_presses(frames, {names.CHEST: full_scale}, {names.CHEST: zero})

    def measure_press(
        self, instruction: str, side_index: int, evaluate_press: Callable[[Array, Array], Measurement]
    ) -> Measurement:
        """Request a press until `evaluate_press` accepts one, at most `MAX_ATTEMPTS` times.

        Args:
            instruction: The request to the operator.
            side_index: The hand that presses: 0 for left, 1 for right.
            evaluate_press: Takes the pad's (rows, columns) counts and the (n, 4, 7) tracked poses, and returns the
                measurement or raises a `WtumiError`.

        Returns:
            The measurement.
        """
        for _ in range(MAX_ATTEMPTS):
            self._prompter.show_message(instruction)
            _, counts = next(self._presses)
            try:
                return evaluate_press(counts, self._get_recent_poses(side_index))
            except WtumiError as error:
                last_error = error
                self._prompter.show_message(f"Again: {error}.")
        raise last_error

    def _get_recent_poses(self, side_index: int) -> Array:
        now = time.monotonic()
        samples = [sample for sample in self._samples if now - sample.receive_time < _POSE_WINDOW_S]
        for sample in samples:
            tracking_error = describe_first_error(sample.errors, (side_index, self._reference_index))
            if tracking_error:
                raise WtumiError(tracking_error)
        if len(samples) < _MIN_POSE_SAMPLE_COUNT:
            raise WtumiError(NO_DATA_MESSAGE)
        return np.array([sample.poses for sample in samples])

    def _stream_frames(self) -> Iterator[dict[str, list[Array]]]:
        """Yield the pad's latest oriented frame, and store the headset samples that have arrived meanwhile."""
        config = self._ports.ports[names.CHEST].config
        for frames_by_pad in self._ports.stream_frames():
            for sample in self._headset.read_samples():
                errors = self._tracking_monitor.detect_errors(sample)
                self._samples.append(_TrackingSample(sample.receive_time, sample.poses, errors))
            yield {name: [config.orient_frame(frames[-1])] for name, frames in frames_by_pad.items()}


def _calibrate_tips(reader: _PressReader, prompter: Prompter, rig: Rig, reference: str) -> ChestCalibration:
    """Request rounds of tip presses until they determine the calibration."""
    taxel_positions = rig.pads[names.CHEST].compute_taxel_positions()
    targets_by_side = [zip(itertools.cycle(_PRESS_LOCATIONS), itertools.cycle(_LEAN_DIRECTIONS)) for _ in names.SIDES]
    presses = []
    for press_count in (PRESSES_PER_HAND, *_EXTRA_PRESS_COUNTS):
        for side_index, side in enumerate(names.SIDES):
            evaluate_press = functools.partial(_measure_tip_press, taxel_positions, reference, side_index)
            for press_number in range(1, press_count + 1):
                location, direction = next(targets_by_side[side_index])
                instruction = f"{side} tip, {press_number} of {press_count}: press {location}, leaning {direction}."
                presses.append(reader.measure_press(instruction, side_index, evaluate_press))
        try:
            return solve_chest_calibration(presses, rig, reference)
        except UnderconstrainedError as error:
            last_error = error
            prompter.show_message(f"So far, {error}.")
    raise last_error


def _measure_tip_press(
    taxel_positions: Array, reference: str, side_index: int, counts: Array, tracked_poses: Array
) -> Press:
    taxel_count = np.count_nonzero(counts)
    if taxel_count > _MAX_TIP_TAXEL_COUNT:
        raise WtumiError(f"{taxel_count} taxels are pressed, and a tip covers at most {_MAX_TIP_TAXEL_COUNT}")
    contact_center = counts.ravel() @ taxel_positions / counts.sum()
    return compute_mean_press(side_index, contact_center, tracked_poses, reference)


def _measure_flat_palm_error(
    rig: Rig, calibration: ChestCalibration, side_index: int, _counts: Array, tracked_poses: Array
) -> float:
    """Check the rig's rotation of a palm relative to its controller, which tip presses cannot measure, in degrees."""
    palm_pose = PalmLocator(rig, calibration).compute_palm_poses(tracked_poses[-1])[side_index]
    error_rad, fitted_rpy = compute_flat_palm_error(rig, side_index, palm_pose)
    if error_rad > _MAX_FLAT_PALM_ERROR_RAD:
        raise WtumiError(
            f"that palm appears {math.degrees(error_rad):.0f} degrees from flat; if it was flat, "
            f"set its griptac's palm_rpy in the rig to {fitted_rpy.round(3).tolist()}"
        )
    return math.degrees(error_rad)
