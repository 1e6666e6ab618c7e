"""The folder beside an annotated file: all that was paid for, the statistics and the page."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from clickwise.data import write_steps
from clickwise.data.files import staged
from clickwise.data.store import require_native
from clickwise.errors import InputError
from clickwise.steps import Step


@dataclass(frozen=True)
class Workplace:
    out: Path

    @property
    def folder(self) -> Path:
        return self.out.with_name(f"{self.out.stem}.annotation")

    @property
    def _seal(self) -> Path:
        return self.folder / f"{self.out.name}.sha256"

    def require_free(self) -> None:
        """Only a file that we wrote, and that nobody has changed, may be written over."""
        require_native(self.out)
        if self.out.exists() and not (
            self.out.is_file() and self._seal.is_file() and self._seal.read_text() == self._digest()
        ):
            raise InputError(
                f"{self.out} exists, and is not as annotate wrote it; move it, or name another file"
            )

    def write(self, steps: Iterable[Step]) -> None:
        self.require_free()  # hours may have passed
        write_steps(steps, self.out)
        with staged(self._seal) as draft:
            draft.write_text(self._digest())

    def _digest(self) -> str:
        with self.out.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
