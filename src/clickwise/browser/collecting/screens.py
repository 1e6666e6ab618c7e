"""A screenshot with its controls, and which screens are nearly the same."""

import hashlib
import uuid
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from playwright.sync_api import Page

from clickwise.browser.addresses import MASK, path_of, public
from clickwise.browser.camera import photograph
from clickwise.browser.controls import Control, find_controls
from clickwise.browser.scripts import script
from clickwise.browser.secrets import Secrets
from clickwise.errors import InputError
from clickwise.steps import Screenshot

_GRID = 96  # screens are compared at this many cells a side
_MOST_CHANGED = 0.01  # the share of cells that may differ, as a clock's would


class NothingFoundError(InputError):
    """The site gave too few screens."""


@dataclass(frozen=True)
class Screen:
    image: Path
    page: str  # its path on the site
    controls: tuple[Control, ...]
    text: str  # all that can be read on it
    scrolls: tuple[str, ...]  # the ways that the view can move
    known: frozenset[int] = frozenset()  # the controls that were just so before a menu opened

    @cached_property
    def screenshot(self) -> Screenshot:
        return Screenshot.of(self.image)


def look(page: Page, secrets: Secrets, folder: Path) -> Screen | None:
    """The screenshot goes into the folder. None if the controls will not keep still for it."""
    controls = find_controls(page)
    for _attempt in range(3):
        picture, before, controls = photograph(page, secrets), controls, find_controls(page)
        if [each.boxes for each in before] == [each.boxes for each in controls]:
            image = folder / f"{uuid.uuid4().hex}.png"
            image.write_bytes(picture.screenshot.encoded()[0])
            return Screen(
                image,
                secrets.redacted(path_of(page.url)),
                tuple(_without_secrets(each, secrets) for each in controls),
                public(picture.text),
                tuple(page.evaluate(script("scroll"), None)),
            )
    return None


def _without_secrets(control: Control, secrets: Secrets) -> Control:
    captions = (each.text for each in (control.label, control.section) if each)
    if not all(map(secrets.is_public, (control.name, *captions))):
        return Control(control.role, MASK, away=control.away)
    link = control.leads_to and hashlib.sha256(control.leads_to.encode()).hexdigest()[:16]
    options = tuple(filter(secrets.is_public, control.options))
    return replace(control, leads_to=link, options=options)


def distinct(screens: Iterable[Screen]) -> list[Screen]:
    """The first of each set that has the same controls in the same places, and looks alike."""
    kept, alike = [], defaultdict[object, list[NDArray[np.int16]]](list)
    for screen in screens:
        places = tuple(
            (each.role, each.called, *(round(edge / 8) for edge in each.boxes[0]))
            for each in screen.controls
            if each.boxes
        )
        small = screen.screenshot.pixels().convert("L").resize((_GRID, _GRID), reducing_gap=2)
        cells, others = np.asarray(small, np.int16), alike[screen.screenshot.size, places]
        if all((abs(cells - other) > 16).mean() > _MOST_CHANGED for other in others):
            others.append(cells)
            kept.append(screen)
    return kept
