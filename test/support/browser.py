"""Opens the console's page in headless Chromium."""

import contextlib
import shutil
import socket

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
needs_browser = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH")
_TIMEOUT_MS = 60_000
expect.set_options(timeout=_TIMEOUT_MS)
_CHROMIUM_FLAGS = [
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    "--disable-quic",
    # Only the 3-D view needs the emulated GPU. If the panels use it too, they lag by a minute on a busy machine.
    "--disable-gpu-compositing",
    "--disable-accelerated-2d-canvas",
    "--disable-gpu-rasterization",
]
# Software rendering at the full frame rate would take the processor from the graph and from the page's own script.
_LIMIT_FRAME_RATE_SCRIPT = """
window.requestAnimationFrame = draw => setTimeout(() => draw(performance.now()), 250);
window.cancelAnimationFrame = id => clearTimeout(id);
"""


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def open_console_page(port, pixel_ratio=0.25):
    """Yield the page at `port`, and assert that it raised no error and requested nothing from another host.

    A low `pixel_ratio` reduces the cost of software rendering.
    """
    base_url = f"http://127.0.0.1:{port}"
    errors = []

    def reject_request(route):
        errors.append(route.request.url)
        route.abort()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_CHROMIUM_FLAGS)
        page = browser.new_page(viewport={"width": 1400, "height": 760})
        page.set_default_timeout(_TIMEOUT_MS)
        page.add_init_script(_LIMIT_FRAME_RATE_SCRIPT)
        page.on("pageerror", errors.append)
        page.route(lambda url: not url.startswith(base_url), reject_request)
        page.goto(f"{base_url}/?fixedDpr={pixel_ratio}")
        yield page
        browser.close()
    assert not errors
