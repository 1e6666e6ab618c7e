"""Render the screens that `clickwise demo` uses. Needs the `browser` extra and Chromium."""

from itertools import count, islice
from pathlib import Path

from clickwise.browser.chromium import open_page
from clickwise.browser.miniwob import VIEWPORT, labelled_screens
from clickwise.data import write_steps

FOLDER = Path(__file__).parents[1] / "src/clickwise/data/demo"
TASKS = [
    "click-button",
    "click-checkboxes",
    "click-dialog-2",
    "click-link",
    "click-option",
    "click-test-2",
    "navigate-tree",
]
# The first seed of each split, and its screens for each task.
SPLITS = {"test": (0, 22), "val": (10_000, 12), "train": (20_000, 130)}


def main():
    seen = set()

    def is_new(steps):
        """Two seeds can draw the same screen, which must not land in two splits."""
        if not steps or steps[0].screenshot.digest in seen:
            return False
        seen.add(steps[0].screenshot.digest)
        return True

    with open_page(VIEWPORT, pixel_ratio=2) as page:
        for split, (first_seed, screens) in SPLITS.items():
            steps = []
            for task in TASKS:
                fresh = filter(is_new, labelled_screens(page, task, count(first_seed)))
                steps += [step for screen in islice(fresh, screens) for step in screen]
            write_steps(steps, FOLDER / f"{split}.parquet")
            print(f"{split}: {len(steps)} steps on {screens * len(TASKS)} screens")


if __name__ == "__main__":
    main()
