"""Reads the PICO through the XRoboToolkit SDK, which runs in a child process."""

import contextlib
import importlib.util
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from wtumi_core.errors import WtumiError
from wtumi_core.signals import Array
from wtumi_core.utils.locks import acquire_process_lock
from wtumi_xr.pico.sample import RECORD_LENGTH, Sample
from wtumi_xr.pico.tracker_filter import EXTRA_TRACKER_COUNT, TrackerFilter

NO_DATA_MESSAGE = (
    "no data from the headset; check that the PC Service runs, and that Head, Controller and Send are ticked in the app"
)
_SDK_READER_PATH = Path(__file__).with_name("sdk_reader.py")
_PIPE_RECORD_LENGTH = RECORD_LENGTH + 7 * EXTRA_TRACKER_COUNT
_MAX_READ_BYTES = 256 * _PIPE_RECORD_LENGTH * np.dtype(float).itemsize
_RESTART_PERIOD_S = 2.0
_EXIT_TIMEOUT_S = 2.0


def check_sdk_installed() -> None:
    """Raise WtumiError if the XRoboToolkit SDK is not installed."""
    if not importlib.util.find_spec("xrobotoolkit_sdk"):
        raise WtumiError("the PICO needs xrobotoolkit-sdk; run: make pico")


class PicoClient(contextlib.AbstractContextManager["PicoClient"]):
    """Reads samples without blocking, and restarts the SDK if it aborts. Leaving the context closes the client."""

    def __init__(self, port: int) -> None:
        """Start the SDK.

        Args:
            port: The TCP port of the XRoboToolkit PC Service on 127.0.0.1.

        Raises:
            WtumiError: If the SDK is not installed, or another process reads from that port.
        """
        check_sdk_installed()
        self._resources = contextlib.ExitStack()
        # For a second client, the service would end the first client's stream permanently.
        lock = acquire_process_lock(f"headset {port}", "another wtumi program reads the headset; end it first")
        self._resources.enter_context(lock)
        self._working_directory = Path(self._resources.enter_context(tempfile.TemporaryDirectory()))
        sdk_settings_path = self._working_directory / "PXREASetting.ini"
        sdk_settings_path.write_text(f"[Client]\nconnectAddr=127.0.0.1\nconnectPort={port}\n")
        self._read_fd, self._write_fd = os.pipe()
        os.set_blocking(self._read_fd, False)
        self._resources.callback(os.close, self._read_fd)
        self._resources.callback(os.close, self._write_fd)
        self._tracker_filter = TrackerFilter()
        self._start_process()

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the SDK's process, and release the lock."""
        with self._resources, self._process:
            try:
                self._process.communicate(timeout=_EXIT_TIMEOUT_S)
            except subprocess.TimeoutExpired:
                self._process.kill()

    def read_samples(self) -> list[Sample]:
        """Return the samples that have arrived since the last call, oldest first."""
        try:
            data = os.read(self._read_fd, _MAX_READ_BYTES)
        except BlockingIOError:
            if time.monotonic() - self._process_start_time > _RESTART_PERIOD_S and self._process.poll() is not None:
                self._process.communicate()
                self._start_process()
            return []
        return [self._parse_record(record) for record in np.frombuffer(data).reshape(-1, _PIPE_RECORD_LENGTH)]

    def _parse_record(self, record: Array) -> Sample:
        extra_tracker_poses = record[RECORD_LENGTH:].reshape(-1, 7)
        return self._tracker_filter.filter_sample(Sample.from_record(record[:RECORD_LENGTH]), extra_tracker_poses)

    def _start_process(self) -> None:
        # gRPC would send even a loopback connection through a configured proxy.
        environment = {key: value for key, value in os.environ.items() if not key.lower().endswith("_proxy")}
        self._process_start_time = time.monotonic()
        self._process = subprocess.Popen(
            [sys.executable, "-P", _SDK_READER_PATH, str(self._write_fd)],
            cwd=self._working_directory,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[self._write_fd],
            start_new_session=True,  # Ctrl-C would end it without the `close` that the SDK needs.
        )
