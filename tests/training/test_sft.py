import random
import statistics

import made
import policies
import pytest
import stock
from scipy.stats import norm

from clickwise.dialects.grammars import native
from clickwise.training.preparation import prepare
from clickwise.training.recipe import load_recipe
from clickwise.training.schedule import Batch
from clickwise.training.soft_labels import soft_digits, spread_coordinates


def first_loss(model, **settings):
    policy, _, sft = prepare(load_recipe("sft", policies.EXACT | {"model": model} | settings), None)
    return policy, sft.step(Batch(made.dataset(2), 1e-3, 0)).metrics["loss"]


@pytest.mark.parametrize("settings", [{}, {"micro_batch_tokens": 1}, {"label_spread": 1e-6}])
def test_the_loss_is_the_stock_cross_entropy_of_the_replies(model, settings):
    policy, loss = first_loss(model, **{"label_spread": 0} | settings)
    groups = [[policy.chat.reply(text)] for text in ["click(179,500)", "click(798,500)"] * 2]
    expected = -stock.all_log_probs(stock.load(model), policy.processor, made.dataset(2), groups)
    assert loss == pytest.approx(expected.mean().item(), abs=1e-4)


def test_spread_labels_change_the_loss(qwen):
    assert abs(first_loss(qwen, label_spread=0.05)[1] - first_loss(qwen, label_spread=0)[1]) > 1e-3


def test_soft_digits_follow_a_gaussian():
    hundreds, tens, _ = soft_digits("390", 390, 20).tolist()
    below = norm(390, 20).cdf
    assert hundreds[3] == pytest.approx(below(399.5) - below(299.5), abs=1e-3)
    assert hundreds[4] == pytest.approx(1 - below(399.5), abs=1e-3)
    assert tens[8] == pytest.approx((below(389.5) - below(379.5)) / hundreds[3], abs=1e-3)


def test_drawn_points_follow_the_gaussian_and_an_action_copies_its_element():
    exact, chance, across = 'element(390,005,"row 33","")\nclick(390,005)', random.Random(0), []
    assert spread_coordinates(exact, (20, 10), None)[0] == exact
    for _ in range(400):
        text, odds = spread_coordinates(exact, (20, 10), chance)
        x, y = text[8:11], text[12:15]
        assert text == f'element({x},{y},"row 33","")\nclick({x},{y})' and (x + y).isdigit()
        assert sorted(odds) == [8, 9, 10, 12, 13, 14]
        assert odds[9].tolist() == soft_digits(x, 390, 20)[1].tolist()
        across.append(int(x))
    assert statistics.mean(across) == pytest.approx(390, abs=3)
    assert statistics.stdev(across) == pytest.approx(20, abs=2)


def test_drawing_points_changes_the_loss(qwen):
    exact, drawn = (first_loss(qwen, label_spread=0.05, draw_points=d)[1] for d in (False, True))
    assert abs(exact - drawn) > 1e-4


def test_every_coordinate_of_a_listing_is_found_and_no_digit_in_its_texts():
    text = 'element(010,020,"row 33","say \\"44\\"")\ntype(050,060,"77")'
    assert [text[a:b] for a, b in native.coordinates(text)] == ["010", "020", "050", "060"]
