from dataclasses import replace

import made
import pytest
from scipy.stats import binomtest

from clickwise.scoring import Metric, best_fixed_points, is_right
from clickwise.steps import Action, Region, Screenshot, Step

SCREEN = Screenshot((300, 400))  # its diagonal is 500, so a point's radius is 10
LEFT, RIGHT = Region((0, 0, 20, 20)), Region((100, 0, 120, 20))


def drag(*points):
    return Action("drag", points)


def test_a_target_includes_its_edges():
    step = made.step(SCREEN, box=(10, 10, 30, 30))
    assert is_right(step, made.click(30, 10))
    assert not is_right(step, made.click(30.1, 10))
    assert not is_right(step, Action("double_click", ((20, 20),)))
    assert not is_right(step, Action("click"))
    assert not is_right(step, None)


def test_a_point_label_reaches_two_percent_of_the_diagonal():
    step = Step(SCREEN, "Go", made.click(100, 100))
    assert is_right(step, made.click(106, 108))
    assert not is_right(step, made.click(106, 108.1))
    assert is_right(step, made.click(106, 108.1), radius=0.03)


def test_text_is_trimmed_and_case_folded():
    step = Step(SCREEN, "Go", Action("type", text="Straße"))
    assert is_right(step, Action("type", text=" STRASSE\n"))
    assert not is_right(step, Action("type", text="Stras se"))


def test_any_target_will_do_unless_it_is_banned():
    banned = Region((0, 0, 5, 5), banned=True)
    step = Step(SCREEN, "Go", made.click(10, 10), targets=(LEFT, RIGHT, banned))
    assert is_right(step, made.click(101, 1))
    assert not is_right(step, made.click(1, 1))


@pytest.mark.parametrize("ranks", [(None, None), (1, 2)])
def test_a_drag_must_go_the_right_way(ranks):
    targets = replace(LEFT, rank=ranks[0]), replace(RIGHT, rank=ranks[1])
    step = Step(SCREEN, "Go", drag((10, 10), (110, 10)), targets=targets)
    assert is_right(step, drag((0, 0), (120, 20)))
    assert not is_right(step, drag((110, 10), (10, 10)))


def test_an_alternative_does_not_borrow_the_main_target():
    other = Action("right_click", ((200, 200),))
    step = Step(SCREEN, "Go", made.click(10, 10), targets=(LEFT,), alternatives=(other,))
    assert is_right(step, Action("right_click", ((203, 200),)))
    assert not is_right(step, Action("right_click", ((10, 10),)))


@pytest.mark.parametrize("hits, total", [(0, 5), (30, 40), (7, 7)])
def test_intervals_are_wilsons(hits, total):
    expected = binomtest(hits, total).proportion_ci(method="wilson")
    metric = Metric.count(index < hits for index in range(total))
    assert metric.interval == pytest.approx(tuple(expected), abs=1e-6)


def test_the_blind_baseline_takes_each_tasks_best_point():
    boxes = {"a": [(0, 5, 10, 15), (8, 0, 20, 6), (50, 50, 60, 60)], "b": [(70, 70, 80, 80)]}
    steps = [made.step(SCREEN, box=box, tags={"task": t}) for t in boxes for box in boxes[t]]
    verdicts = [is_right(step, step.predicted) for step in best_fixed_points(steps, "task")]
    assert verdicts == [True, True, False, True]
