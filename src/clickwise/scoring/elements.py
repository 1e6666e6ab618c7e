"""Comparing a listed set of key elements with the gold one: UILoop's Locate and Lingualize."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from clickwise.scoring.texts import Similarity, word_f1
from clickwise.steps import Element, Size

_TIE = 1e-9  # of a distance: far below a pixel, and far above rounding error


@dataclass(frozen=True)
class Agreement:
    locate: float
    lingualize: float
    inside: list[bool]  # for each element of the longer list: is its point in its gold box?


def agreement(
    gold: Iterable[Element],
    listed: Iterable[Element],
    screen: Size,
    similarity: Similarity = word_f1,
) -> Agreement:
    """UILoop (arXiv 2604.06995) for one element. How several are paired and averaged is ours.

    Pairs are one to one, with the least total distance and then the most alike text. Sums are
    divided by the longer list's length, so an element too many costs as much as one too few.
    """
    from scipy.optimize import linear_sum_assignment  # slow to import, for the other protocols

    wanted, given = _distinct(gold), _distinct(listed)
    longer = max(len(wanted), len(given))
    if not wanted or not given:
        return Agreement(float(not longer), float(not longer), [False] * longer)
    diagonal = math.hypot(*screen)
    near = [[max(0, 1 - math.dist(a.centre, b.centre) / diagonal) for b in given] for a in wanted]
    alike = [[similarity(a.function or "", b.function or "") for b in given] for a in wanted]
    merit = [
        [n + _TIE * a for n, a in zip(*row, strict=True)] for row in zip(near, alike, strict=True)
    ]
    pairs = list(zip(*linear_sum_assignment(merit, maximize=True), strict=True))
    inside = [wanted[row].contains(given[column].centre) for row, column in pairs]
    return Agreement(
        sum(near[row][column] for row, column in pairs) / longer,
        sum(alike[row][column] for row, column in pairs) / longer,
        inside + [False] * (longer - len(pairs)),
    )


def _distinct(elements: Iterable[Element]) -> list[Element]:
    """Those that a reply would spell differently, in an order that owes nothing to theirs."""
    spelt = {
        (each.centre, each.function or "", each.usage or ""): each
        for each in sorted(elements, key=lambda each: each.box, reverse=True)
    }
    return [spelt[key] for key in sorted(spelt)]
