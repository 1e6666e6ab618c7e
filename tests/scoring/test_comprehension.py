from dataclasses import replace

import made
import pytest

import clickwise
from clickwise import InputError
from clickwise.scoring import copied_instructions
from clickwise.steps import Element, Screenshot

ROW = {
    "size": [300, 400],
    "instruction": "Open the settings",
    "action": {"type": "click", "points": [[100, 100]]},
    "elements": [{"box": [80, 90, 120, 110], "function": "opens the settings menu"}],
}


def score(tmp_path, *rows, **options):
    file = made.write_rows(tmp_path / "rows.jsonl", [ROW | row for row in rows])
    return clickwise.score(file, protocol="ui-comprehension", **options)


def values(result):
    return {name: metric.value for name, metric in result.metrics.items()}


def test_overall_is_the_product_of_the_means_over_labelled_steps(tmp_path):
    near = [{"box": [130, 140, 130, 140], "function": "opens settings"}]
    result = score(
        tmp_path,
        {"prediction": ROW["action"], "predicted_elements": near},
        {"prediction": {"type": "back"}, "predicted_elements": ROW["elements"]},
        {"prediction": ROW["action"], "elements": None},
        reward="uiloop",
    )
    assert values(result) == pytest.approx(
        {
            "locate": 0.95,
            "lingualize": 5 / 6,
            "leverage": 0.5,
            "overall": 0.95 * 5 / 6 * 0.5,
            "inside": 0.5,
            "parsed": 1,
        }
    )
    assert (result.steps, result.rewards["total"]) == (2, pytest.approx((8.4 + 5) / 2))
    assert result.notes == ["1 step(s) are not scored: they have no described key elements"]


def test_no_answer_is_not_an_empty_list(tmp_path):
    silent = score(tmp_path, {"elements": [], "reply": "Hmm", "dialect": "uiloop"})
    empty = score(tmp_path, {"elements": [], "reply": "click(333,250)", "dialect": "uiloop"})
    assert (values(silent)["locate"], values(empty)["overall"]) == (0, 1)


def test_listing_everything_does_not_raise_the_inside_rate(tmp_path):
    spray = [{"box": [x, 100, x, 100]} for x in (0, 100, 200, 300)]
    inside = score(tmp_path, {"prediction": None, "predicted_elements": spray}).metrics["inside"]
    assert (inside.hits, inside.total) == (1, 4)


def test_raw_replies_are_read_in_their_own_frame(tmp_path):
    reply = 'element(0050,0050,"opens the settings menu","click it")\nclick(0050,0050)'
    row = {"reply": reply, "dialect": "uiloop@resized", "seen_size": [150, 200]}
    for dialect in (None, "uiloop"):
        assert values(score(tmp_path, row, dialect=dialect))["overall"] == 1
    assert values(score(tmp_path, row, dialect="uiloop@thousandths"))["inside"] == 0


@pytest.mark.parametrize(
    "row", [{"elements": None}, {"elements": [{"box": [0, 0, 9, 9]}]}, {"answers": ["4"]}]
)
def test_data_with_nothing_to_compare_is_refused(tmp_path, row):
    with pytest.raises(InputError, match="add them with clickwise annotate"):
        score(tmp_path, {"prediction": None} | row)


def test_replies_in_no_named_dialect_are_not_scored_as_empty(tmp_path):
    row = {"reply": 'element(333,250,"opens C:\\settings","click it")\nclick(333,250)'}
    with pytest.raises(InputError, match="add --dialect uiloop"):
        score(tmp_path, row)
    assert values(score(tmp_path, row, dialect="uiloop"))["overall"] == pytest.approx(4 / 7, 0.01)


def test_the_blind_baseline_copies_the_instruction_to_the_best_fixed_point():
    boxes = [(0, 0, 40, 40), (20, 20, 60, 60), (70, 70, 90, 90)]
    steps = [
        made.step(Screenshot((100, 100)), "Press it", box, tags={"task": "t"}) for box in boxes
    ]
    steps = [replace(s, elements=(Element(s.targets[0].box, "it"),)) for s in steps]
    blind = copied_instructions(steps, "task")
    assert {s.prediction.elements for s in blind} == {(Element((30, 30, 30, 30), "Press it"),)}
    scores = made.scores("ui-comprehension", blind)
    assert (scores["leverage"], scores["lingualize"]) == ((2, 3), pytest.approx(2 / 3))
