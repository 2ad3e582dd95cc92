"""Reads a SensX's output mode, which determines its full scale.

The manufacturer documents the register only for the SensX 25, so it is never written, and a sensor may not reply.
"""

import concurrent.futures
from collections.abc import Mapping

import serial
from fastcrc import crc16

from wtumi_core.device_config import SENSOR_MODELS, SensorConfig
from wtumi_core.errors import WtumiError
from wtumi_core.rig import Pad
from wtumi_tactile.serial_port import MAX_READ_BYTES, OPEN_ERRORS, WRITE_TIMEOUT_S

FULL_SCALES = {"adc": 3945, "pressure": 534}  # In counts and in kPa.
_REPLY_TIMEOUT_S = 0.2
_MAX_ATTEMPT_COUNT = 3  # A sensor ignores requests for 0.3 s after the start command.


def _append_crc(message: bytes) -> bytes:
    return message + crc16.modbus(message).to_bytes(2, "little")


# Modbus RTU: unit 1, function 3 (read), register 0x6005, count 1.
MODE_REQUEST = _append_crc(bytes.fromhex("01 03 6005 0001"))
MODE_REPLIES = {
    "adc": _append_crc(bytes.fromhex("01 03 02 0000")),
    "pressure": _append_crc(bytes.fromhex("01 03 02 0001")),
}


def read_output_modes(configs: Mapping[str, SensorConfig]) -> dict[str, str | None]:
    """Ask all sensors for their output modes, in parallel.

    Args:
        configs: The sensors by name. Their ports must not be open.

    Returns:
        Each sensor's key of `FULL_SCALES`, or None if it reports no mode.
    """
    with concurrent.futures.ThreadPoolExecutor() as executor:
        return dict(zip(configs, executor.map(_read_output_mode, configs.values()), strict=True))


def check_output_mode(name: str, pad: Pad, mode: str | None) -> None:
    """Raise WtumiError if the `mode` that the sensor of pad `name` reports contradicts the `full_scale` of `pad`."""
    if mode is None or pad.full_scale == FULL_SCALES[mode]:
        return
    if mode == "adc" and pad.full_scale == SENSOR_MODELS["sensx160"].full_scale:
        return  # The unit is the same: ADC mode only subtracts an offset of 150 counts.
    raise WtumiError(
        f"{name} is in {mode} mode, whose full scale is {FULL_SCALES[mode]}, but its full_scale in the rig is "
        f"{pad.full_scale}; correct the rig, or change the sensor's mode with the manufacturer's sensx_python"
    )


def _read_output_mode(config: SensorConfig) -> str | None:
    if not config.model.startswith("sensx"):
        return None
    received_bytes = b""
    try:
        with serial.Serial(
            config.port, config.baud, timeout=_REPLY_TIMEOUT_S, write_timeout=WRITE_TIMEOUT_S, exclusive=True
        ) as connection:
            for _ in range(_MAX_ATTEMPT_COUNT):
                connection.write(MODE_REQUEST)
                received_bytes += connection.read(MAX_READ_BYTES)  # The reply arrives between frames.
                for mode, reply in MODE_REPLIES.items():
                    if reply in received_bytes:
                        return mode
    except OPEN_ERRORS:
        return None  # `SensorPort` reports the cause when the caller opens the port.
    return None
