"""What a collection reached, and what it left out."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from clickwise.browser.collecting.crawl import Crawl
from clickwise.browser.collecting.screens import Screen
from clickwise.browser.collecting.targets import targets
from clickwise.steps import Step

_EXAMPLES = 5


@dataclass(frozen=True)
class Coverage:
    steps: int
    actions: dict[str, int]
    episodes: int
    pages: list[str]
    screens: int
    near_identical: int  # screens that were left out
    controls: dict[str, int]  # on the screens: how many are usable, and why the rest were not
    unvisited: int  # pages and menus beyond the limit
    unopened: int  # menus and tabs
    failed: dict[str, str]  # why each page could not be read
    skipped: dict[str, list[str]]  # the links that were not followed, by reason
    blocked: dict[str, int]  # requests, by method and address

    @classmethod
    def of(
        cls, steps: Sequence[Step], screens: Sequence[Screen], seen: int, crawl: Crawl | None
    ) -> "Coverage":
        controls, visits = Counter[str](), crawl.visits if crawl else {}
        for screen in screens:
            found, left_out = targets(screen.controls)
            controls += Counter(usable=sum(len(each.indices) for each in found)) + left_out
        skipped = defaultdict(set)
        for address, reason in (each for v in visits.values() for each in v.skipped.items()):
            skipped[reason].add(address)
        menus = {mark for v in visits.values() for kind, mark in v.clickable if kind == "opener"}
        return cls(
            steps=len(steps),
            actions=dict(Counter(step.action.type for step in steps).most_common()),
            episodes=len({step.episode for step in steps} - {None}),
            pages=list(dict.fromkeys(step.tags["page"] for step in steps)),
            screens=len({step.screenshot.digest for step in steps}),
            near_identical=seen - len(screens),
            controls=dict(controls),
            unvisited=len(crawl.waiting) if crawl else 0,
            unopened=len(menus) if crawl and not crawl.open_menus else 0,
            failed={each.name: each.failure for each in visits.values() if each.failure},
            skipped={reason: sorted(each) for reason, each in skipped.items()},
            blocked=dict(sum((each.blocked for each in visits.values()), Counter()).most_common()),
        )

    def lines(self) -> list[str]:
        def counts(items: dict[str, int]) -> str:
            return ", ".join(f"{count:,} {name}" for name, count in items.items())

        def some(items: Sequence[str]) -> str:
            return ", ".join(items[:_EXAMPLES]) + ", ..." * (len(items) > _EXAMPLES)

        failed = [f"{page} ({why})" for page, why in self.failed.items()]
        lines = [
            (1, f"{self.steps:,} steps on {self.screens:,} screens of {len(self.pages)} page(s)"),
            (self.actions, f"Actions: {counts(self.actions)}"),
            (self.episodes, f"Episodes: {self.episodes}"),
            (self.controls, f"Controls on those screens: {counts(self.controls)}"),
            (self.near_identical, f"Near-identical screens left out: {self.near_identical:,}"),
            (
                self.unvisited,
                f"Pages and menus not visited: {self.unvisited:,}; raise --max-pages for them",
            ),
            (self.unopened, f"Menus and tabs not opened: {self.unopened}; add --open-menus"),
            (failed, f"Pages that failed: {len(failed)}: {some(failed)}"),
            *(
                (1, f"Links not followed, as {reason}: {len(links):,}: {some(links)}")
                for reason, links in self.skipped.items()
            ),
            (
                self.blocked,
                f"Requests blocked: {some(list(self.blocked))}. If a page needs one that changes "
                "nothing, allow it by its path, as in --allow-request '/graphql*'",
            ),
        ]
        return [line for wanted, line in lines if wanted]
