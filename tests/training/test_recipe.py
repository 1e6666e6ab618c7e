import re
from pathlib import Path

import made
import pytest

from clickwise import InputError
from clickwise.training.recipe import Recipe, load_recipe, parse_overrides
from clickwise.training.schedule import Schedule


def test_lpo_has_the_papers_settings():
    lpo = load_recipe("lpo")
    assert (lpo.learning_rate, lpo.clip_low, lpo.clip_high, lpo.beta) == (1e-6, 0.2, 0.28, 1e-4)


def test_a_file_extends_a_recipe_and_overrides_win(tmp_path):
    text = "\ufeffextends: lpo\r\nbeta: 1e-3\r\nreward: r.py:f\r\n"
    text += "reward_options: {a: 1e-3}\r\nseed: 1\r\n"
    (tmp_path / "mine.yaml").write_bytes(text.encode())
    overrides = parse_overrides(["seed=2", "reward_options.b=false", "prompt={instruction}: go"])
    recipe = load_recipe(tmp_path / "mine.yaml", overrides)
    assert (recipe.learning_rate, recipe.beta, recipe.seed) == (1e-6, 1e-3, 2)
    assert recipe.reward == f"{tmp_path}/r.py:f"
    assert recipe.reward_options == {"a": 0.001, "b": False}
    assert recipe.prompt == "{instruction}: go"


@pytest.mark.parametrize(
    "argument, cause",
    [
        ("learnin_rate=1", "did you mean 'learning_rate'"),
        ("group_size=1", "group_size"),
        ("train_vision=true", "lora_rank=0"),
        ("draw_points=true", "set label_spread"),
        ("prompt=hello", "add {instruction}"),
        ("dialect=nativ", "did you mean 'native'"),
        ("epochs", "key=value"),
        ("epochs=[", "not YAML"),
    ],
)
def test_a_bad_setting_is_named(argument, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        load_recipe("lpo", parse_overrides([argument]))


def test_the_manual_has_every_key():
    manual = (Path(__file__).parents[2] / "docs/recipes.md").read_text()
    assert [key for key in Recipe.model_fields if f"`{key}`" not in manual] == []


def test_each_epoch_has_every_step_with_screenshots_kept_together():
    steps = made.dataset(5)
    schedule = Schedule(steps, load_recipe("sft", {"batch_size": 4, "epochs": 2}))
    first, second = (
        [s for n in numbers for s in schedule.batch(n).steps] for numbers in ([1, 2, 3], [4, 5, 6])
    )
    assert schedule.length == 6
    assert set(first) == set(second) == set(steps)
    assert first != second
    assert [step.screenshot for step in first[::2]] == [step.screenshot for step in first[1::2]]


@pytest.mark.parametrize("name", ["sft", "default"])
def test_full_weights_get_a_gentler_rate_unless_one_is_given(name):
    assert load_recipe(name, {"lora_rank": 0}).learning_rate <= load_recipe(name).learning_rate / 20
    assert load_recipe(name, {"lora_rank": 0, "learning_rate": 0.5}).learning_rate == 0.5


def test_a_short_run_reaches_its_learning_rate():
    settings = {"batch_size": 1, "epochs": 1, "learning_rate": 1, "final_learning_rate_share": 0.5}
    schedule = Schedule(made.dataset(5), load_recipe("sft", settings))
    rates = [schedule.batch(number).learning_rate for number in (1, 2, 10, 99)]
    assert rates == pytest.approx([0.5, 0.95, 0.55, 0.5])
