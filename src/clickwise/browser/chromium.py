"""Starting the Chromium or Chrome that is already on this machine."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Page, sync_playwright

from clickwise.errors import InputError
from clickwise.steps import Size

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "chrome")


def find_chromium() -> str:
    setting = os.environ.get("CLICKWISE_CHROMIUM")
    for program in [setting] if setting else _PROGRAMS:
        if path := shutil.which(program):
            return path
    raise InputError("no Chromium or Chrome found; put one on PATH, or set CLICKWISE_CHROMIUM")


@contextmanager
def open_page(viewport: Size, pixel_ratio: float = 1) -> Iterator[Page]:
    """A headless page in a fresh profile. `viewport` is in CSS pixels."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium())
        yield browser.new_page(
            viewport={"width": viewport[0], "height": viewport[1]}, device_scale_factor=pixel_ratio
        )
        browser.close()
