"""Screenshots that show no secret."""

import io
from dataclasses import dataclass

from PIL import Image, ImageDraw
from playwright.sync_api import Page

from clickwise.browser.controls import in_screenshot, live_frames, only_main_matters
from clickwise.browser.scripts import script
from clickwise.browser.secrets import SECRET_NAME, Secrets
from clickwise.steps import Box, Screenshot
from clickwise.steps.screenshot import as_png

_STORED = """() => { try { return [localStorage, sessionStorage].flatMap(Object.entries) }
    catch { return [] } }"""
_LONGEST_STORED = 20_000  # beyond that it is an app's cache, and no token


@dataclass(frozen=True)
class Picture:
    screenshot: Screenshot
    text: str  # that can be read on it


def photograph(page: Page, secrets: Secrets | None) -> Picture:
    """Learns the page's passwords and tokens, and paints over any text that holds a secret.

    The comparing is done here, because a page must not be told what the secrets are.
    """
    texts = {}
    for frame in live_frames(page):
        with only_main_matters(frame):
            texts[frame] = frame.evaluate(script("texts"))
    png = page.screenshot()
    shown = [text for each in texts.values() for text, _ in each["shown"]]
    if secrets is None:
        return Picture(Screenshot.of(png), " ".join(shown))
    secrets.add_tokens((each["value"] for each in page.context.cookies()), are_suspect=True)
    for key, value in page.evaluate(_STORED):
        if len(value) < _LONGEST_STORED:
            secrets.add_tokens([value], are_suspect=bool(SECRET_NAME.search(key)))
    for password in (each for found in texts.values() for each in found["passwords"]):
        secrets.add(password)
    covered: list[Box] = []
    for frame, found in texts.items():
        if boxes := [box for text, box in found["shown"] if secrets.are_in(text)]:
            covered += filter(None, in_screenshot(frame, boxes, page.evaluate("devicePixelRatio")))
    screenshot = Screenshot.of(_painted(png, covered) if covered else png)
    return Picture(screenshot, secrets.hidden(" ".join(shown)))


def _painted(png: bytes, boxes: list[Box]) -> bytes:
    with Image.open(io.BytesIO(png)) as image:
        for box in boxes:
            ImageDraw.Draw(image).rectangle(box, "grey")
        return as_png(image)
