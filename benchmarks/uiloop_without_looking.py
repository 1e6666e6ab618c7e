"""What the UILoop demo's test steps give to a guess that learns everything but the screen.

It is told the task and reads the instruction, and answers as the most alike training steps were
labelled, with this instruction's quoted words in the place of theirs.

python benchmarks/uiloop_without_looking.py
"""

import re
from collections import defaultdict
from dataclasses import replace
from statistics import median, mode

from clickwise.cli.output import print_scores
from clickwise.data import Source
from clickwise.scoring import best_fixed_points, protocol_named
from clickwise.steps import Element, Prediction

QUOTED = re.compile(r'"([^"]*)"')
ENOUGH = 3  # training steps, for their own words to count


def kinds(step):
    """From the narrowest group of like steps to the widest."""
    task, form = step.tags["task"], QUOTED.sub("", step.instruction)
    names = tuple(QUOTED.findall(step.instruction)[not form.startswith("Click") :])
    return (task, form, names), (task, form), (task,)


def reworded(text, source, step):
    words = dict(zip(*(QUOTED.findall(s.instruction) for s in (source, step)), strict=False))
    pattern = "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
    return re.sub(rf"(?<!\w)(?:{pattern})(?!\w)", lambda found: words[found[0]], text)


def guess(step, alike):
    point = best_fixed_points(alike, "task")[0].predicted.points[0]
    texts = [tuple(reworded(e.function, s, step) for e in s.elements) for s in alike]
    usual = mode(texts)
    sources = [s for s, own in zip(alike, texts, strict=True) if own == usual]
    places = [point] + [
        tuple(median(s.elements[index].centre[axis] for s in sources) for axis in (0, 1))
        for index in range(1, len(usual))
    ]
    action = sources[0].action
    action = replace(
        action, points=(point,), text=action.text and reworded(action.text, sources[0], step)
    )
    elements = tuple(Element(place * 2, text) for place, text in zip(places, usual, strict=True))
    return replace(step, prediction=Prediction(action=action, elements=elements))


if __name__ == "__main__":
    groups = defaultdict(list)
    for step in Source.named("demo:train_forms").steps():
        for kind in kinds(step):
            groups[kind].append(step)
    guesses = [
        guess(step, next(groups[kind] for kind in kinds(step) if len(groups[kind]) >= ENOUGH))
        for step in Source.named("demo:test_forms").steps()
    ]
    print_scores({"guess": protocol_named("ui-comprehension")(guesses)}, "overall")
