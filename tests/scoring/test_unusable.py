from dataclasses import replace

import made
import pytest

from clickwise.scoring import protocol_named
from clickwise.steps import Action, Region

CLICK = made.step()
QUESTION = replace(CLICK, action=Action("answer", text="two cats"), answers=("two cats",))


@pytest.mark.parametrize(
    "name", ["action", "grounding", "cuactspot", "mind2web", "androidcontrol", "visualwebbench"]
)
def test_an_unusable_step_is_a_miss(name):
    step = QUESTION if name == "visualwebbench" else CLICK
    right, protocol = made.answered(step, step.action), protocol_named(name)
    assert protocol.is_hit(right)
    assert not protocol.is_hit(replace(right, unusable="its label is wrong"))


def test_mind2web_does_not_pay_for_a_banned_target():
    step = replace(CLICK, targets=(*CLICK.targets, Region((50, 0, 80, 50), banned=True)))
    assert not protocol_named("mind2web").is_hit(made.answered(step, made.click(60, 20)))
