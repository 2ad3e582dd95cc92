"""Identifies USB serial adapters, and writes the udev rules that give them persistent names."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from serial.tools import list_ports

from wtumi_core.device_config import SENSOR_NAME_PATTERN

PORT_DIRECTORY = Path("/dev/wtumi")
_MIN_SERIAL_LENGTH = 5  # Many clones share the serial number 0001.


class UsbAdapter(NamedTuple):
    """The identity of a USB serial adapter.

    Attributes:
        vendor_id: The USB vendor ID.
        product_id: The USB product ID.
        serial: The serial number. It is empty for a chip that has none, such as a CH340.
        location: The physical USB port, such as 1-2.3.
    """

    vendor_id: int
    product_id: int
    serial: str
    location: str


def find_adapter(port_path: str) -> UsbAdapter | None:
    """Return the USB adapter behind the serial port at `port_path`, or None if it is not a USB device."""
    device_path = Path(port_path).resolve()
    for port_info in list_ports.comports():
        if Path(port_info.device) == device_path and port_info.vid is not None:
            location, _, _ = (port_info.location or "").partition(":")
            return UsbAdapter(port_info.vid, port_info.pid, port_info.serial_number or "", location)
    return None


def get_unique_serial(adapter: UsbAdapter | None, all_adapters: list[UsbAdapter | None]) -> str:
    """Return the serial number of `adapter` if it is unique in `all_adapters` and safe in a udev rule, or else ""."""
    if adapter is None:
        return ""
    serial = adapter.serial
    is_unique = [other.serial for other in all_adapters if other is not None].count(serial) == 1
    if is_unique and len(serial) >= _MIN_SERIAL_LENGTH and re.fullmatch(SENSOR_NAME_PATTERN, serial):
        return serial
    return ""


def format_udev_rules(adapters: Mapping[str, UsbAdapter]) -> str:
    """Format rules that link each adapter as /dev/wtumi/<sensor>, by its serial number or else by its location.

    Args:
        adapters: The adapters by sensor name.

    Returns:
        The content of the rules file.
    """
    lines = ["# Persistent names for tactile sensors, a 1 ms USB latency, and no ModemManager."]
    for sensor_name, adapter in adapters.items():
        serial = get_unique_serial(adapter, list(adapters.values()))
        match = f'ATTRS{{idVendor}}=="{adapter.vendor_id:04x}", ATTRS{{idProduct}}=="{adapter.product_id:04x}", '
        match += f'ATTRS{{serial}}=="{serial}"' if serial else f'KERNELS=="{adapter.location}"'
        link = f"{PORT_DIRECTORY.name}/{sensor_name}"
        lines += [
            f'SUBSYSTEM=="tty", {match}, SYMLINK+="{link}", GROUP="dialout", ENV{{ID_MM_DEVICE_IGNORE}}="1"',
            f'SUBSYSTEM=="usb-serial", DRIVER=="ftdi_sio", {match}, ATTR{{latency_timer}}="1"',
        ]
    return "\n".join(lines) + "\n"


def read_latency_ms(port_path: str) -> int | None:
    """Return how long the FTDI adapter at `port_path` buffers bytes, or None for a chip without that setting."""
    timer_path = Path("/sys/bus/usb-serial/devices", Path(port_path).resolve().name, "latency_timer")
    return int(timer_path.read_text()) if timer_path.exists() else None
