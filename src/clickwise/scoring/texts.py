"""The ways in which benchmarks compare two texts."""

import math
import unicodedata
from collections import Counter
from collections.abc import Callable, Set

import regex

Similarity = Callable[[str, str], float]  # from 0 to 1

_UNSPACED = "".join(
    rf"\p{{{script}}}"
    for script in ("Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan")
)
_WORD = regex.compile(rf"(?V1)[\w&&[{_UNSPACED}]]|[\w--[{_UNSPACED}]]+")


def word_f1(first: str, second: str) -> float:
    """Over lower-cased words, a repeat counting again. Scripts without spaces go by character."""
    ours, theirs = _words(first), _words(second)
    total = ours.total() + theirs.total()
    return 2 * (ours & theirs).total() / total if total else 1.0


def _words(text: str) -> Counter[str]:
    """Punctuation counts only in a text that has nothing else, such as a button's "+"."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return Counter(_WORD.findall(folded) or folded.split())


def set_f1(first: Set[str], second: Set[str]) -> float:
    """Two empty sets agree."""
    return 2 * len(first & second) / (len(first) + len(second)) if first or second else 1.0


def one_contains_other(first: str, second: str) -> bool:
    first, second = first.strip().lower(), second.strip().lower()
    return first in second or second in first


def words_match(first: str, second: str) -> bool:
    """GUI-R1's rule: word-set F1 of at least 0.5, or one single word inside the other."""
    ours, theirs = (
        set(t.replace("[", "").replace("]", "").lower().split()) for t in (first, second)
    )
    if len(ours) == len(theirs) == 1:
        return one_contains_other(*ours, *theirs)
    return bool(ours) and set_f1(ours, theirs) >= 0.5


def edit_ratio(first: str, second: str) -> float:
    """Levenshtein's ratio: the share of both texts that is in their longest common subsequence."""
    row = [0] * (len(second) + 1)
    for character in first:
        previous, row = row, [0]
        for index, other in enumerate(second):
            row.append(
                previous[index] + 1 if character == other else max(previous[index + 1], row[-1])
            )
    return 2 * row[-1] / (len(first) + len(second)) if first or second else 1.0


def character_bleu(text: str, reference: str) -> float:
    """BLEU over single characters and pairs, with the usual penalty for brevity."""
    if text == reference or len(text) < 2:
        return float(text == reference)
    precision = 1.0
    for length in (1, 2):
        ours, theirs = (
            Counter(each[at : at + length] for at in range(len(each) - length + 1))
            for each in (text, reference)
        )
        precision *= (ours & theirs).total() / ours.total()
    return math.sqrt(precision) * math.exp(min(0, 1 - len(reference) / len(text)))
