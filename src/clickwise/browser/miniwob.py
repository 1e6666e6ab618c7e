"""Labelled screens from the MiniWoB++ pages (the `miniwob` package, MIT)."""

import io
from collections.abc import Iterable, Iterator
from importlib.metadata import distribution
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page

from clickwise.browser.controls import ROLES, find_controls
from clickwise.steps import Action, Region, Screenshot, Step

VIEWPORT = (160, 210)
# Below the yellow bar, which holds the page's own instruction for just one of the targets.
_AREA = (0, 50, 160, 210)
_ROLES = ROLES | {"link": ".alink", "file": ".filetree .file", "folder": ".filetree .folder"}
_START = "seed => { Math.seedrandom(seed); core.startEpisodeReal(); }"


def labelled_screens(page: Page, task: str, seeds: Iterable[int]) -> Iterator[list[Step]]:
    """For each seed, one click step for every control that can be named."""
    pages = Path(str(distribution("miniwob").locate_file("miniwob/html/miniwob")))
    page.goto((pages / f"{task}.html").as_uri())
    page.add_style_tag(content="#reward-display, #click-canvas { display: none }")
    for seed in seeds:
        page.evaluate(_START, f"{task}-{seed}")
        page.wait_for_load_state("networkidle")
        screenshot = _screenshot(page)
        yield [
            Step(
                screenshot,
                f'Click the {control.role} "{control.name}"',
                Action("click", (Region(control.box).centre,)),
                id=f"{task}-{seed}-{index}",
                targets=(Region(control.box),),
                tags={"task": task},
            )
            for index, control in enumerate(find_controls(page, _AREA, _ROLES))
        ]


def _screenshot(page: Page) -> Screenshot:
    left, top, right, bottom = _AREA
    png = page.screenshot(clip={"x": left, "y": top, "width": right - left, "height": bottom - top})
    with Image.open(io.BytesIO(png)) as image:
        image.save(smaller := io.BytesIO(), "WEBP", lossless=True, quality=80, method=5)
    return Screenshot.of(smaller.getvalue())
