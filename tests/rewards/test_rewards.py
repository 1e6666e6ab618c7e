from pathlib import Path

import made
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import clickwise
from clickwise import InputError
from clickwise.dialects import DIALECTS, Reply, View
from clickwise.rewards import REWARDS, load_reward
from clickwise.steps import ACTION_FORMS, Action, Screenshot, Step
from clickwise.training.recipe import load_recipe

# Every 28 px window is as busy as every other.
CHECKS = Screenshot.of(Image.fromarray(np.tile(np.eye(2, dtype=np.uint8) * 255, (140, 140))))
STEP = made.step(CHECKS, box=(100, 100, 180, 180), elements=())
VIEW = View(CHECKS.size, CHECKS.size)


def pay(name, text, step=STEP):
    return load_reward(name)(step, clickwise.parse(text, size=CHECKS.size))


@pytest.mark.parametrize("name", REWARDS)
def test_line_breaks_in_reasoning_cost_nothing(name):
    lines = pay(name, "<think>One.\nTwo.\nThree.</think>\n\nclick(500,500)\n")
    assert lines["format"] == 1
    assert lines == pay(name, "<think>One. Two. Three.</think>click(500,500)")


@pytest.mark.parametrize("kind", ACTION_FORMS)
@pytest.mark.parametrize("name, best", [("default", 1.5), ("lpo", 1)])
def test_our_own_target_earns_the_most_and_a_doubled_one_nothing(kind, name, best):
    form = ACTION_FORMS[kind]
    arguments = {"text": {"text": 'l\'été "日本語"'}, "direction": {"direction": "up"}, None: {}}
    action = Action(kind, ((70, 140), (210, 28))[: max(form.points)], **arguments[form.argument])
    step, target = Step(CHECKS, "Go", action), DIALECTS["native"].write(action, VIEW)
    assert pay(name, target, step)["format"] == 1
    assert pay(name, target, step)["total"] == pytest.approx(best, abs=1e-5)
    doubled = pay(name, f"{target}\n{target}", step)
    assert doubled["format"] == doubled["total"] == 0


@given(st.floats(0, 280), st.floats(0, 280))
def test_default_ranks_every_hit_above_every_miss(x, y):
    total = load_reward("default")(STEP, Reply("", VIEW, made.click(x, y)))["total"]
    assert total >= 1 if 100 <= x <= 180 and 100 <= y <= 180 else total <= 0.5


def test_default_prefers_the_nearer_miss():
    assert pay("default", "click(300,500)")["total"] > pay("default", "click(100,500)")["total"] > 0


def user_reward(tmp_path, body, **options):
    (tmp_path / "mine.py").write_text(
        f"def mine(step, reply, bonus: float = 1):\n    return {body}\n"
    )
    return load_reward(f"{tmp_path}/mine.py:mine", options)(
        made.step(origin="row 7"), Reply("ab", VIEW, None)
    )


def test_a_users_function_returns_a_number_or_parts(tmp_path):
    assert user_reward(tmp_path, "len(reply.text)") == {"total": 2}
    assert user_reward(tmp_path, "{'a': 2, 'b': bonus}", bonus="1e-1") == {
        "a": 2,
        "b": 0.1,
        "total": 2.1,
    }


@pytest.mark.parametrize("body", ["1 / 0", "float('nan')", "None"])
def test_a_failing_reward_names_the_step(tmp_path, body):
    with pytest.raises(InputError, match=r"row 7: reward .*mine"):
        user_reward(tmp_path, body)


@pytest.mark.parametrize(
    "options, cause", [({"dmax": 1}, "did you mean 'd_max'"), ({"d_max": 0}, "greater than 0")]
)
def test_options_are_checked(options, cause):
    with pytest.raises(InputError, match=cause):
        load_reward("lpo", options)


def test_the_example():
    recipe = load_recipe(Path(__file__).parents[2] / "examples/near_centre.yaml")
    reward = load_reward(recipe.reward, recipe.reward_options)
    assert reward(STEP, Reply("", VIEW, made.click(140, 140)))["total"] == 1.25
    assert reward(STEP, Reply("", VIEW, None))["total"] == 0
