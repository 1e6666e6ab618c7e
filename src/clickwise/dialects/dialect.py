"""What every dialect offers."""

from dataclasses import dataclass
from typing import Protocol

from clickwise.dialects.frames import Frame, View
from clickwise.steps import Action

MAX_REPLY_CHARACTERS = 100_000


@dataclass(frozen=True)
class Reply:
    """A model's text, read once for both evaluation and rewards."""

    text: str
    view: View
    action: Action | None  # read generously, in screenshot pixels
    error: str | None = None  # why the text is not strictly in the dialect's form

    @property
    def well_formed(self) -> bool:
        return self.action is not None and self.error is None


class Dialect(Protocol):
    @property
    def frame(self) -> Frame: ...

    @property
    def template(self) -> str:
        """The text that follows the image, with {history} and {instruction} to fill in."""

    def write(self, action: Action, view: View) -> str:
        """The reply that a perfect model would give."""

    def read(self, text: str, view: View) -> Reply:
        """What any text means. Never raises."""

    def coordinates(self, text: str) -> list[tuple[int, int]]:
        """The character span of each coordinate, x then y, in a reply that `write` made."""
