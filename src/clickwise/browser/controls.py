"""Finding the controls on a page that an instruction can name."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import Page

from clickwise.steps import Box

ROLES = {
    "link": "a[href]",
    "button": "button",
    "checkbox": "label:has(input[type=checkbox])",
    "option": "label:has(input[type=radio])",
}
_SCRIPT = (Path(__file__).parent / "controls.js").read_text(encoding="utf-8")


@dataclass(frozen=True)
class Control:
    role: str
    name: str
    box: Box  # pixels of a screenshot of the area


def find_controls(page: Page, area: Box, roles: Mapping[str, str] = ROLES) -> list[Control]:
    """The controls in `area` (CSS pixels), given a CSS selector for each role.

    Left out are those that are hidden, covered or cut off, and those that share a role and name.
    """
    found = page.evaluate(_SCRIPT, {"roles": dict(roles), "area": list(area)})
    ratio = page.evaluate("devicePixelRatio")
    uses = Counter((each["role"], each["name"].casefold()) for each in found)
    controls = []
    for each in found:
        if each["box"] and each["name"] and uses[each["role"], each["name"].casefold()] == 1:
            left, top, right, bottom = (
                round((edge - origin) * ratio, 1)
                for edge, origin in zip(each["box"], area[:2] * 2, strict=True)
            )
            controls.append(Control(each["role"], each["name"], (left, top, right, bottom)))
    return controls
