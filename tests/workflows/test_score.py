import made
import pytest

import clickwise
from clickwise import InputError

ROW = {
    "size": [100, 100],
    "instruction": "Go",
    "action": {"type": "click"},
    "targets": [{"box": [0, 0, 50, 50]}],
}


def score(tmp_path, answers, **options):
    return clickwise.score(
        made.write_rows(tmp_path / "a.jsonl", [ROW | a for a in answers]), **options
    )


def test_positions_without_numbers_are_misses_in_the_denominator(tmp_path):
    replies = ["click(x,y)", "click()", "click(nan,3)", "click(1+1,2)"]
    result = score(tmp_path, [{"reply": reply} for reply in replies], reward="default")
    assert (result.metrics["accuracy"].hits, result.metrics["accuracy"].total) == (0, 4)
    assert result.metrics["parsed"].hits == result.rewards["format"] == result.rewards["total"] == 0


def test_a_prediction_alone_is_well_formed(tmp_path):
    answers = [{"prediction": {"type": "click", "points": [[25, 25]]}}, {"prediction": None}]
    result = score(tmp_path, answers, reward="default")
    assert result.rewards == {"format": 0.5, "hit": 0.5, "distance": 0.5, "total": 0.5}


def test_a_named_dialect_reads_the_reply_again(tmp_path):
    answers = [{"reply": "click(100,100)", "prediction": {"type": "click", "points": [[99, 99]]}}]
    assert score(tmp_path, answers).metrics["accuracy"].value == 0
    assert score(tmp_path, answers, dialect="native").metrics["accuracy"].value == 1


def test_scores_are_broken_down_by_tag(tmp_path):
    answers = [
        {"reply": f"click({x},100)", "tags": {"side": side}} for x, side in ((100, "a"), (900, "b"))
    ]
    sides = score(tmp_path, answers).breakdown["side"]
    assert {side: scores["accuracy"].value for side, scores in sides.items()} == {"a": 1, "b": 0}


def test_labels_alone_cannot_be_scored(tmp_path):
    with pytest.raises(InputError, match="line 1: there is nothing to score"):
        score(tmp_path, [{}])


def screenspot(tmp_path):
    """Labels alone, in the one layout that gives no size."""
    row = {
        "img_filename": "a.png",
        "bbox": [0, 0, 50, 50],
        "instruction": "Go",
        "data_type": "text",
    }
    return f"screenspot:{made.write(tmp_path / 'set/screenspot_web.json', [row] * 3)}"


def test_predictions_are_joined_to_annotations_and_a_missing_one_is_a_miss(tmp_path):
    rows = [
        {"id": "screenspot_web_2", "prediction": {"type": "click", "points": [[50, 50]]}},
        {"id": "screenspot_web_0", "reply": "click(400,400)", "size": [100, 100]},
    ]
    result = clickwise.score(made.write_rows(tmp_path / "p.jsonl", rows), data=screenspot(tmp_path))
    assert (result.metrics["accuracy"].hits, result.metrics["accuracy"].total) == (2, 3)
    assert result.notes == ["1 step(s) have no prediction and count as misses"]


@pytest.mark.parametrize(
    "rows, cause",
    [
        (
            [{"id": "screenspot_web_0", "reply": "click(1,1)"}],
            "line 1: the screenshot's size is not",
        ),
        ([{"id": "other", "prediction": None}], "line 1: no step has the id 'other'"),
        ([{"id": "screenspot_web_0", "prediction": None}] * 2, "line 2: id .* is answered twice"),
        ([{"reply": "x"}], "line 1: there is no 'id'"),
        ([{"id": "screenspot_web_0", "replay": "x"}], "line 1: there is nothing to score"),
    ],
)
def test_predictions_that_cannot_be_joined(rows, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        clickwise.score(made.write_rows(tmp_path / "p.jsonl", rows), data=screenspot(tmp_path))


def test_replies_in_parquet_are_joined_too(tmp_path):
    labels = made.write_rows(tmp_path / "a.jsonl", [ROW | {"id": "a", "reply": "click(100,100)"}])
    clickwise.convert(labels, tmp_path / "a.parquet")
    assert clickwise.score(tmp_path / "a.parquet", data=labels).metrics["accuracy"].hits == 1
