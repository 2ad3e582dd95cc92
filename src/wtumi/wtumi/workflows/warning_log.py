"""Collection of the warnings of a workflow."""

import contextlib
from collections.abc import Callable, Iterator
from typing import TypeAlias

MessageCallback: TypeAlias = Callable[[str], None]


class WarningLog:
    """Stores warnings for a workflow's result, and passes each one to an optional callback.

    Attributes:
        messages: The warnings so far.
    """

    def __init__(self, on_warning: MessageCallback | None = None) -> None:
        self.messages: list[str] = []
        self._on_warning = on_warning

    def add(self, *messages: str) -> None:
        """Add each of `messages`."""
        for message in messages:
            self.messages.append(message)
            if self._on_warning is not None:
                self._on_warning(message)

    @contextlib.contextmanager
    def capture(self) -> Iterator[list[str]]:
        """Yield a list for a function's `warnings` parameter, and add its contents on exit, also after an error."""
        messages: list[str] = []
        try:
            yield messages
        finally:
            self.add(*messages)
