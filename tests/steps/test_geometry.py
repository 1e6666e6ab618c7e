import pytest
from hypothesis import given
from hypothesis import strategies as st

from clickwise.steps import Region

HOOK = Region(polygon=((0, 0), (10, 0), (10, 2), (2, 2), (2, 10), (0, 10)))
POINTS = st.tuples(st.integers(0, 9), st.integers(0, 9))


@pytest.mark.parametrize(
    "point, inside",
    [((1, 9), True), ((2, 5), True), ((10, 2), True), ((5, 5), False), ((-1, 2), False)],
)
def test_a_polygon_includes_its_edges(point, inside):
    assert HOOK.contains(point) == inside


def test_the_centre_of_a_bent_polygon_is_inside_it():
    assert HOOK.centre == (1, 5)


@given(POINTS, POINTS, POINTS)
def test_a_box_and_its_outline_agree(corner, size, point):
    box = Region((*corner, corner[0] + size[0], corner[1] + size[1]))
    assert Region(polygon=box.corners).contains(point) == box.contains(point)


@given(st.lists(POINTS, min_size=3, max_size=7))
def test_any_polygon_holds_its_centre(corners):
    region = Region(polygon=tuple(corners))
    assert region.contains(region.centre)
