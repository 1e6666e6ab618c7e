"""What a flow may expect of a page."""

import re
import time
from contextlib import suppress
from fnmatch import fnmatchcase
from urllib.parse import unquote

from playwright.sync_api import Error, Frame

from clickwise.browser.addresses import origin, path_of
from clickwise.browser.controls import live_frames
from clickwise.browser.running.agent import FailedError
from clickwise.browser.scripts import script
from clickwise.browser.tab import Tab

_PATIENCE = 5  # seconds for which an assertion waits to come true
_ABSENCE = 1  # and for which a text must then stay away, since an error may come late


def expect(tab: Tab, kind: str, text: str) -> None:
    wanted = tab.secrets.filled(text) if tab.secrets else text
    start = since = time.monotonic()
    while since - start < _PATIENCE:
        holds = False
        with tab.watched(), suppress(Error):  # a navigation came between
            holds = CHECKS[kind](tab, wanted)
            if holds and (kind != "expect_no_text" or time.monotonic() - since > _ABSENCE):
                return
            tab.page.wait_for_timeout(100)
        since = since if holds else time.monotonic()
    if not origin(tab.page.url):
        raise FailedError("the page did not load")
    broken = f", which gave HTTP {tab.status}" if tab.status >= 400 else ""
    raise FailedError(f"not so on {tab.address()}{broken}")


def _is_at(tab: Tab, wanted: str) -> bool:
    url, path = unquote(tab.page.url), unquote(path_of(tab.page.url))
    pattern = unquote(wanted).replace("[", "[[]").replace("?", "[?]")
    forms = (url, path, url.partition("?")[0], path.partition("?")[0])
    return _is_sound(tab) and any(fnmatchcase(form, pattern) for form in forms)


def _has(tab: Tab, wanted: str) -> bool:
    """Neither 13 nor 1,300 is 300."""
    before = r"(?<!\d)(?<!\d[.,])" * wanted[0].isdigit()
    after = r"(?![.,]?\d)" * wanted[-1].isdigit()
    pattern = re.compile(before + re.escape(" ".join(wanted.split())) + after, re.IGNORECASE)
    frames = filter(_is_shown, live_frames(tab.page))
    return any(pattern.search(each.evaluate(script("readable"))) for each in frames)


def _lacks(tab: Tab, wanted: str) -> bool:
    return _is_sound(tab) and not _has(tab, wanted)


def _is_sound(tab: Tab) -> bool:
    """An error page has the right address, and lacks any text."""
    return tab.status < 400 and bool(origin(tab.page.url))


def _is_shown(frame: Frame) -> bool:
    around = frame.parent_frame
    return not around or (frame.frame_element().evaluate(script("seen")) and _is_shown(around))


CHECKS = {"expect_url": _is_at, "expect_text": _has, "expect_no_text": _lacks}
