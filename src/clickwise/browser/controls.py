"""Finding the controls on a page that an instruction can name."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from playwright.sync_api import Page

from clickwise.steps import Box, Element

ROLES = {
    "link": "a[href]",
    "button": "button",
    "checkbox": "label:has(input[type=checkbox])",
    "option": "label:has(input[type=radio])",
}
_SCRIPT = (Path(__file__).parent / "controls.js").read_text(encoding="utf-8")


def find_controls(page: Page, area: Box, roles: Mapping[str, str] = ROLES) -> list[Element]:
    """The controls in `area` (CSS pixels), given a CSS selector for each role, and their labels.

    Left out are those that are hidden, covered or cut off, and those that share a role and name.
    The boxes are in pixels of a screenshot of the area.
    """
    found = page.evaluate(_SCRIPT, {"roles": dict(roles), "area": list(area)})
    ratio = page.evaluate("devicePixelRatio")
    uses = Counter(map(_known_as, found))
    controls = []
    for each in found:
        if each["box"] and uses[_known_as(each)] == 1:
            left, top, right, bottom = (
                round((edge - origin) * ratio, 1)
                for edge, origin in zip(each["box"], area[:2] * 2, strict=True)
            )
            texts = {key: each.get(key) or None for key in ("role", "name", "label")}
            controls.append(Element((left, top, right, bottom), **texts))
    return controls


def _known_as(control: dict[str, Any]) -> tuple[str, str]:
    return control["role"], (control["name"] or control.get("label") or "").casefold()
