from pathlib import Path

import made
import pytest

from clickwise.data.files import staged


def test_a_folder_that_cannot_be_replaced_is_kept(tmp_path, monkeypatch):
    kept, rename = made.write(tmp_path / "model/weights", "old"), Path.replace

    def interrupted(source, target):
        if source == draft:
            raise KeyboardInterrupt
        return rename(source, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt), staged(kept.parent) as draft:
        made.write(draft / "weights", "new")
    assert kept.read_text() == "old"
    assert list(tmp_path.iterdir()) == [kept.parent]
