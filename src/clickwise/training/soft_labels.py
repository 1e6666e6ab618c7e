"""Labels that spread each coordinate as a Gaussian, so a near miss costs less than a far one."""

import random

import torch
from torch import Tensor

from clickwise.dialects.grammars import native


def spread_coordinates(
    text: str, spread: tuple[float, float], chance: random.Random | None
) -> tuple[str, dict[int, Tensor]]:
    """The reply and, by position in it, the odds of each digit of a coordinate.

    With `chance`, the reply's own points are drawn from the Gaussian: a model that only ever read
    exact ones would rely on digits that it cannot write itself. A point that comes again, as an
    action's on its element, is a plain copy.
    """
    characters, odds = list(text), dict[int, Tensor]()
    written: dict[tuple[str, ...], list[str]] = {}
    spans = native.coordinates(text)
    for point in zip(spans[::2], spans[1::2], strict=True):
        exact = tuple(text[start:end] for start, end in point)
        if exact not in written:
            written[exact] = []
            for (start, _), digits, deviation in zip(point, exact, spread, strict=True):
                spelt = _drawn(digits, deviation, chance) if chance else digits
                odds |= dict(enumerate(soft_digits(spelt, int(digits), deviation), start))
                written[exact].append(spelt)
        for (start, end), spelt in zip(point, written[exact], strict=True):
            characters[start:end] = spelt
    return "".join(characters), odds


def soft_digits(spelt: str, centre: int, spread: float) -> Tensor:
    """[digits, 10]: a Gaussian around the centre, as each digit's odds given those before it."""
    mass = (-0.5 * ((torch.arange(10 ** len(spelt)) - centre) / spread) ** 2).exp()
    rows = []
    for digit in spelt:
        by_digit = mass.view(10, -1)
        rows.append(by_digit.sum(dim=1) / mass.sum())
        mass = by_digit[int(digit)]
    return torch.stack(rows)


def _drawn(digits: str, deviation: float, chance: random.Random) -> str:
    value = round(chance.gauss(int(digits), deviation))
    return str(min(max(value, 0), 10 ** len(digits) - 1)).zfill(len(digits))
