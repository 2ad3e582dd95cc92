"""The console's web server.

viser's own server accepts connections from any site that the browser has open, and can publish itself through a
tunnel. This one does neither.
"""

import contextlib
import functools
import logging
import re
from collections.abc import Iterator
from typing import Any

import rich
import viser
import websockets.asyncio.server
from viser._messages import RunJavascriptMessage

# Any port is accepted, since an SSH tunnel may change it.
_LOCAL_ORIGIN_PATTERN = re.compile(r"http://(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")


@contextlib.contextmanager
def _require_local_origin() -> Iterator[None]:
    """Make the WebSocket servers that start in this context reject a handshake from any other origin.

    viser has no option for the `origins` argument of `websockets.asyncio.server.serve`, so this replaces that name.
    """
    module: Any = websockets.asyncio.server
    original_serve = module.serve
    module.serve = functools.partial(original_serve, origins=[_LOCAL_ORIGIN_PATTERN])
    try:
        yield
    finally:
        module.serve = original_serve


class ConsoleServer(viser.ViserServer):
    """A viser server that listens on loopback, and accepts only pages that were served from loopback.

    Attributes:
        address: The URL of the page.
    """

    def __init__(self, port: int, title: str) -> None:
        """Serve a page with `title` at `port`, or at the next free port. Port 0 lets the system choose."""
        rich.reconfigure(quiet=True)  # viser prints a banner to the standard output
        logging.getLogger("websockets.server").setLevel(logging.CRITICAL)  # it logs a traceback per idle connection
        with _require_local_origin():
            super().__init__(host="127.0.0.1", port=port, label=title, verbose=False)
        self.gui.configure_theme(show_logo=False, show_share_button=False)
        self.gui.main_panel.dock_right()
        self.gui.main_panel.set_width(350)
        self.address = f"http://127.0.0.1:{self.get_port()}"

    def request_share_url(self, verbose: bool = True) -> None:
        """Ignore a client's request to open viser's tunnel to the internet."""

    def close(self) -> None:
        """Stop the server."""
        self.stop()


def run_script(gui: viser.GuiApi, source: str) -> None:
    """Run the JavaScript `source` in each page of `gui` whenever it connects. viser has no public API for this."""
    gui._websock_interface.queue_message(RunJavascriptMessage(source))
