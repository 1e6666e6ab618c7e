"""What held-out pages give to a guess that never sees the screen.

python benchmarks/app_without_looking.py TRAIN HELD_OUT

`fixed point` always clicks the trained point that hits the most trained targets. `by name` is told
the right type of action, its text and the target's name, and takes the commonest trained point of
that name at that screen size. It cannot know when to refuse, so it never does.
"""

import sys
from collections import Counter, defaultdict
from dataclasses import replace

from clickwise.data import Source
from clickwise.scoring import Metric, is_right
from clickwise.steps import Action


def main(train, held_out):
    trained, held = (list(Source.named(each).steps()) for each in (train, held_out))
    points = defaultdict(Counter)
    for step in (each for each in trained if each.targets):
        for name in (step.tags["name"], None):
            points[name, step.screenshot.size][step.action.points] += 1
    fixed = {
        size: max(own, key=lambda p: sum(is_right(s, Action("click", p)) for s in alike))
        for (name, size), own in points.items()
        if name is None and (alike := [s for s in trained if s.screenshot.size == size])
    }

    def fixed_point(step):
        return Action("click", fixed[step.screenshot.size])

    def by_name(step):
        if not step.targets:
            return None if step.action.type == "refuse" else step.action
        known = points.get((step.tags["name"], step.screenshot.size))
        place = known.most_common(1)[0][0] if known else fixed[step.screenshot.size]
        return replace(step.action, points=place)

    for guess in (fixed_point, by_name):
        for kind in ("all", *sorted({each.tags["target"] for each in held})):
            part = [each for each in held if kind in ("all", each.tags["target"])]
            score = Metric.count(is_right(each, guess(each)) for each in part)
            print(f"{guess.__name__:12}{kind:10}{score.value:7.1%}  {score.hits}/{score.total}")


if __name__ == "__main__":
    main(*sys.argv[1:])
