import re
from dataclasses import replace

import made
import pytest
from scripted import text_of

import clickwise
from clickwise import InputError
from clickwise.data import Source, write_steps
from clickwise.evaluation.hints import HINTS
from clickwise.steps import Element


@pytest.fixture
def labelled(tmp_path):
    steps = [
        replace(step, elements=(Element(step.targets[0].box, f"{step.id} pane", "click it"),))
        for step in made.dataset()
    ]
    write_steps([*steps, made.step(made.noise(seed=9))], tmp_path / "labelled.jsonl")
    return tmp_path / "labelled.jsonl"


def test_a_model_that_trusts_its_hints_shows_all_three_figures(server, labelled, tmp_path):
    def trusting(request):
        hint = re.search(r"at \((\d+),(\d+)\)", text_of(request))
        return f"click({hint[1]},{hint[2]})" if hint else "click(100,500)"

    server.reply, hits = trusting, {}
    for kind in HINTS:
        options = {"base_url": server.url, "dialect": "native", "hints": kind}
        result = clickwise.eval("openai:m", labelled, tmp_path / kind, **options)
        assert (result.steps, result.method["hints"]) == (8, kind)
        assert result.notes == [
            "1 record(s) were skipped and are not scored: they have no described key elements"
        ]
        hits[kind] = result.metrics["accuracy"].hits
    assert hits == {"right": 8, "none": 4, "wrong": 0}
    told = "Click left\nKey elements on this screen:\n- at (179,500): 0-left pane; click it"
    assert any(text_of(request).endswith(told) for request in server.requests)
    with pytest.raises(InputError, match="holds something other than this evaluation"):
        clickwise.eval("openai:m", labelled, tmp_path / "right", **options)


def test_wrong_hints_are_as_many_and_share_no_place_or_words_with_the_right_ones():
    steps = list(Source.named("demo:val_forms").steps())
    wrong = HINTS["wrong"](steps)
    assert wrong == HINTS["wrong"](steps)
    for step, hints in zip(steps, wrong, strict=True):
        assert len(hints) == len(step.elements) > 0
        for hint in hints:
            assert not any(
                e.contains(hint.centre) or e.function == hint.function for e in step.elements
            )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"hints": "rigth"}, "did you mean 'right'"),
        ({"hints": "right", "zoom": True}, "drop the zoom"),
        ({"protocol": "ui-comprehension"}, "lists no key elements to score; add --dialect uiloop"),
    ],
)
def test_what_cannot_work_is_refused_before_any_request(server, labelled, tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        clickwise.eval(
            "openai:m", labelled, tmp_path / "out", base_url=server.url, dialect="native", **options
        )
    assert not server.requests
