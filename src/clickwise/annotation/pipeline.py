"""From steps to labelled steps: detect, select, and keep what could not be labelled."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache

from clickwise.annotation.detectors import Detections, Elements
from clickwise.annotation.selectors import Screen, Selection, Selector, Unlabelled
from clickwise.annotation.touch import gold_points, text_within, touched
from clickwise.models.requests import ServerDownError
from clickwise.steps import Element, Region, Screenshot, Size, Step

DATA, TARGET = "data", "target"  # an element's detector, where that is the step itself


@dataclass(frozen=True)
class Label:
    step: Step  # as it is written
    outcome: str  # labelled; kept, as it came; or why it is unlabelled
    reason: str | None = None
    detected: Elements | None = None  # before any target is added to them


@dataclass(frozen=True)
class Plan:
    """What a run would do, beyond what earlier runs have done."""

    steps: int
    screenshots_to_detect: int
    requests: int  # to the selector, at first
    most_requests: int  # if every answer is refused


@dataclass(frozen=True)
class Scope:
    """Which steps are labelled, and where their elements come from."""

    use_data: bool  # a step's own candidates, where it has any
    use_pixels: bool
    relabel: bool

    def is_wanted(self, step: Step) -> bool:
        unlabelled = step.elements is None or self.relabel
        return unlabelled and not step.is_question and not step.unusable

    def is_detected(self, step: Step) -> bool:
        """Whether a detector is to look at its pixels."""
        return self.use_pixels and self.is_wanted(step) and not self.own(step)

    def own(self, step: Step) -> Elements:
        return _credited(step.candidates or (), step.screenshot.size) if self.use_data else ()


@dataclass(frozen=True)
class Pipeline:
    scope: Scope
    detections: Detections | None  # None if no step needs them
    selector: Selector

    def plan(self, steps: Sequence[Step]) -> Plan:
        """Steps whose screenshot has yet to be detected count as a request each."""
        labels = [self._begun(step) for step in steps]
        screens = {index: _screen(each) for index, each in enumerate(labels) if not each.outcome}
        waiting = sum(each.outcome == "failed" for each in labels)
        requests = self.selector.requests(screens, waiting)
        return Plan(len(steps), len(self._undetected(steps)), *requests)

    def run(self, steps: Sequence[Step]) -> list[Label]:
        if self.detections:
            with suppress(ServerDownError):  # what was detected is still worth labelling
                self.detections.make(self._undetected(steps))
        labels = [self._begun(step) for step in steps]
        screens = {index: _screen(each) for index, each in enumerate(labels) if not each.outcome}
        for index, selection in self.selector.select(screens).items():
            labels[index] = _finished(labels[index], screens[index], selection)
        return labels

    def _undetected(self, steps: Sequence[Step]) -> list[Screenshot]:
        wanted = (step for step in steps if self.scope.is_detected(step))
        return self.detections.missing(s.screenshot for s in wanted) if self.detections else []

    def _begun(self, step: Step) -> Label:
        """With no outcome yet if it is ready for the selector."""
        if not self.scope.is_wanted(step):
            if step.elements is not None:
                return Label(step, "kept")
            return Label(step, "skipped", step.unusable or "it is a question, and has no action")
        step, found = replace(step, elements=None), self.scope.own(step)
        if not found and not self.detections:
            return Label(step, "skipped", "the data has no elements for its screen")
        if not found and self.detections:
            if (detected := self.detections.of(step.screenshot)) is None:
                cause = self.detections.failures.get(step.screenshot.digest)
                return Label(
                    step, "failed", f"detection: {cause or 'not sent, after many failures'}"
                )
            found = detected
        label = Label(step, "", detected=found)
        elements = _screen(label).elements
        if all(touched(step, point, elements) for point in gold_points(step)):
            return label
        unseen = Unlabelled("skipped", "no element was detected under the action's point")
        return _finished(label, Screen(step, elements), unseen)


@lru_cache(maxsize=16)  # steps on one screenshot then share one copy
def _credited(candidates: Elements, screen: Size) -> Elements:
    return tuple(
        replace(each, detector=each.detector or DATA)
        for each in candidates
        if each.detector != TARGET and Region(each.box).shows_on(screen)
    )


def _screen(label: Label) -> Screen:
    """Where the detector missed the target, and the data has its box, that is an element too."""
    step, elements = label.step, label.detected or ()
    for point in gold_points(step):
        if not touched(step, point, elements):
            boxes = [t.bounds for t in step.targets if not t.banned and t.contains(point)][:1]
            elements += tuple(
                Element(box, name=text_within(box, elements), detector=TARGET) for box in boxes
            )
    return Screen(step, elements)


def _finished(label: Label, screen: Screen, selection: Selection) -> Label:
    """A step's own candidates stay as they are, since some benchmarks score by them."""
    found = tuple(each for each in screen.elements if each.detector != DATA)
    step = replace(label.step, candidates=label.step.own_candidates + found)
    if isinstance(selection, Unlabelled):
        return replace(label, step=step, outcome=selection.outcome, reason=selection.reason)
    return replace(label, step=replace(step, elements=selection), outcome="labelled")
