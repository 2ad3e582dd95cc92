"""Polls the XRoboToolkit SDK, and writes each new sample to a pipe until standard input closes.

This is a separate program because the SDK aborts its whole process on a malformed message, which must not end the
robot's driver. `PicoClient` starts it by its path, so it imports nothing from this package.
"""

import array
import os
import select
import sys
import time

import xrobotoolkit_sdk as sdk

_POLL_PERIOD_S = 0.002  # The headset sends at up to 90 Hz.
_TRACKER_COUNT = 3
_ZERO_POSE = [0.0] * 7


def _read_values() -> bytes:
    """Return a record of `Sample.from_record` without its receive time, and then two more trackers, as doubles."""
    tracker_poses = [*sdk.get_motion_tracker_pose(), *[_ZERO_POSE] * _TRACKER_COUNT]
    values = [
        sdk.get_time_stamp_ns() * 1e-9,
        *sdk.get_left_controller_pose(),
        *sdk.get_right_controller_pose(),
        *sdk.get_headset_pose(),
        *tracker_poses[0],
        *sdk.get_left_axis(),
        *sdk.get_right_axis(),
        sdk.get_left_trigger(),
        sdk.get_right_trigger(),
        sdk.get_left_grip(),
        sdk.get_right_grip(),
        sdk.get_A_button(),
        sdk.get_B_button(),
        sdk.get_X_button(),
        sdk.get_Y_button(),
        sdk.get_left_axis_click(),
        sdk.get_right_axis_click(),
        sdk.get_left_menu_button(),
        *tracker_poses[1],
        *tracker_poses[2],
    ]
    return array.array("d", values).tobytes()


def _wait_for_stdin_close(timeout: float) -> bool:
    readable_files, _, _ = select.select([sys.stdin], [], [], timeout)
    return bool(readable_files)


def main(pipe_fd: int) -> None:
    """Write a record to `pipe_fd` whenever the timestamp advances. All values freeze when the headset disconnects."""
    sdk.init()
    last_stamp_ns = 0
    try:
        while not _wait_for_stdin_close(_POLL_PERIOD_S):
            stamp_ns = sdk.get_time_stamp_ns()
            if stamp_ns == last_stamp_ns:
                continue
            # Each getter takes its own lock, so only two equal readings are known to belong to one sample.
            values = _read_values()
            if values == _read_values() and sdk.get_time_stamp_ns() == stamp_ns:
                last_stamp_ns = stamp_ns
                os.write(pipe_fd, array.array("d", [time.monotonic()]).tobytes() + values)
    except BrokenPipeError:
        pass
    finally:
        sdk.close()


if __name__ == "__main__":
    main(int(sys.argv[1]))
