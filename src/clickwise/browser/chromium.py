"""Starting the Chromium or Chrome that is already on this machine."""

import os
import shutil
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Timer

from playwright.sync_api import Browser, Error, Page, Playwright, sync_playwright

from clickwise.browser.addresses import public
from clickwise.errors import InputError
from clickwise.steps import Size

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "chrome")
_APPLICATIONS = (
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
)


class PageError(Exception):
    """A page would not load, crashed or hung. That ends one task, and not the others."""


def find_chromium() -> str:
    setting = os.environ.get("CLICKWISE_CHROMIUM")
    for program in [setting] if setting else _PROGRAMS + _APPLICATIONS:
        if path := shutil.which(program):
            return path
    raise InputError("no Chromium or Chrome found; put one on PATH, or set CLICKWISE_CHROMIUM")


def cause(error: BaseException) -> str:
    """The first line alone: those after it repeat what was typed."""
    return public(str(error).partition("\n")[0])[:300]


class Chromium:
    """One thread's browser. It starts when it is needed, and again after it has died."""

    def __init__(self, playwright: Playwright, show: bool = False, timeout: float = 30) -> None:
        self._playwright, self._show, self.timeout = playwright, show, timeout
        self._browser: Browser | None = None
        self._process: int | None = None

    @property
    def browser(self) -> Browser:
        if not (self._browser and self._process and self._browser.is_connected()):
            try:
                self._browser = self._playwright.chromium.launch(
                    executable_path=find_chromium(), headless=not self._show
                )
            except Error as error:
                need = "--show needs a display" if self._show else "check CLICKWISE_CHROMIUM"
                raise InputError(f"the browser did not start ({cause(error)}); {need}") from None
            running = self._browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")
            [self._process] = (p["id"] for p in running["processInfo"] if p["type"] == "browser")
        return self._browser

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Most calls would wait for ever on a page that is stuck, unless its browser dies."""
        timer = Timer(self.timeout * 1.5 + 5, self.kill)
        timer.daemon = True
        timer.start()
        try:
            yield
        except Error as error:
            if not self._process or "Timeout" in cause(error):
                raise PageError(
                    f"timed out: the page did not answer in {self.timeout:g} s"
                ) from None
            crashed = any(word in cause(error) for word in ("crashed", "has been closed"))
            raise PageError("the page crashed or closed" if crashed else cause(error)) from None
        finally:
            timer.cancel()

    def kill(self) -> None:
        """From any thread."""
        process, self._process = self._process, None
        if process:
            with suppress(OSError):
                os.kill(process, getattr(signal, "SIGKILL", signal.SIGTERM))

    def close(self) -> None:
        if self._browser:
            with suppress(PageError), self.watched():
                self._browser.close()
        self._process = None


@contextmanager
def open_page(viewport: Size, pixel_ratio: float = 1) -> Iterator[Page]:
    """A headless page in a fresh profile, with no guard. `viewport` is in CSS pixels."""
    with sync_playwright() as playwright:
        chromium = Chromium(playwright)
        yield chromium.browser.new_page(
            viewport={"width": viewport[0], "height": viewport[1]}, device_scale_factor=pixel_ratio
        )
        chromium.close()
