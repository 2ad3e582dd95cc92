"""Mutual exclusion between the processes of one machine."""

import hashlib
import socket

from wtumi_core.errors import WtumiError


def acquire_process_lock(name: str, error_message: str) -> socket.socket:
    """Acquire a named lock without blocking.

    The lock is an abstract Unix socket address. It needs no file, and is released however the process ends.

    Args:
        name: The name of the resource to lock.
        error_message: The message of the error if the lock is already held.

    Returns:
        A socket that holds the lock until it is closed.

    Raises:
        WtumiError: If the lock is already held.
    """
    lock = socket.socket(socket.AF_UNIX)
    try:
        lock.bind(f"\0wtumi {hashlib.sha256(name.encode()).hexdigest()}")
    except OSError:
        lock.close()
        raise WtumiError(error_message) from None
    return lock
