import made

from clickwise.reporting.gallery import gallery
from clickwise.reporting.pages import data_uri
from clickwise.scoring import protocol_named


def test_pictures_are_their_steps_own_and_include_the_rare_miss(monkeypatch):
    monkeypatch.setattr("clickwise.reporting.gallery._MOST_PIXELS", 6 * 84 * 56)
    steps = [made.step(made.noise(seed=seed), id=str(seed)) for seed in range(20)]
    answers = [made.answered(steps[0]), *(made.answered(each, each.action) for each in steps[1:])]
    found = gallery({"model": answers}, protocol_named("action"))
    shown = {int(s["id"]): found["pictures"][s["picture"]] for s in found["steps"] if s["picture"]}
    assert len(shown) == 6
    assert 0 in shown
    assert shown == {number: data_uri(steps[number].screenshot) for number in shown}
