"""Handling of SIGINT and SIGTERM, for loops that must choose where they stop."""

import contextlib
import signal
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def catch_interrupts(final: bool = False, on_signal: Callable[[], None] = lambda: None) -> Iterator[list[int]]:
    """Record SIGINT and SIGTERM instead of terminating.

    Args:
        final: If true and a signal was caught, both signals stay ignored after the context exits.
        on_signal: Called from the signal handler, after the signal has been recorded.

    Yields:
        A list to which the number of each caught signal is appended.
    """
    caught_signals: list[int] = []

    def handle_signal(number: int, _frame: object) -> None:
        caught_signals.append(number)
        on_signal()

    previous_handlers = {number: signal.signal(number, handle_signal) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield caught_signals
    finally:
        for number, handler in previous_handlers.items():
            # An ignored signal means that a nested context has caught its final signal.
            if signal.getsignal(number) is not signal.SIG_IGN:
                signal.signal(number, signal.SIG_IGN if final and caught_signals else handler)


@contextlib.contextmanager
def abort_on_interrupt() -> Iterator[None]:
    """Raise `KeyboardInterrupt` on the first SIGINT or SIGTERM, even a blocked one, and ignore later signals."""

    def raise_on_first_signal() -> None:
        if len(caught_signals) == 1:
            raise KeyboardInterrupt

    with catch_interrupts(final=True, on_signal=raise_on_first_signal) as caught_signals:
        try:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
            yield
        except Exception:
            if caught_signals:  # An extension module converts an interrupted import into another exception.
                raise KeyboardInterrupt from None
            raise
