"""compare."""

import logging
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from statistics import fmean
from typing import Any

from clickwise.data import Source, by_screenshot, overlap, require_pixels, with_elements
from clickwise.data.files import staged, write_json
from clickwise.errors import InputError
from clickwise.evaluation import predict_steps
from clickwise.evaluation.folder import claimed
from clickwise.models.ranks import launched
from clickwise.reporting.comparison import Comparison, Effort, Row
from clickwise.rewards import needs_elements
from clickwise.scoring import as_json, protocol_named
from clickwise.scoring.paired import paired_interval
from clickwise.steps import Step
from clickwise.training.study import START, Study, load_study
from clickwise.workflows.evaluating import Trial, evaluate
from clickwise.workflows.inference import load
from clickwise.workflows.reports import screen_of
from clickwise.workflows.training import Trained, divide, reward_of, train_on

log = logging.getLogger(__name__)


def compare(study: str | Path, out: str | Path, *, model: str | Path | None = None) -> Comparison:
    """Train each recipe with each seed, and write table.md, result.json and report.html to `out`.

    The same call again resumes, and so does one that adds recipes or seeds. `model` replaces the
    study's own.
    """
    plan = load_study(study, str(model) if model else None)
    folder, recipes = Path(out).expanduser().resolve(), list(map(plan.recipe, plan.recipes))
    for recipe in recipes:
        reward_of(recipe)
    sources, val = list(map(Source.named, plan.data)), Source.named(plan.val) if plan.val else None
    steps, held = divide(sources, val, recipes[0])
    if any(each.method == "grpo" and needs_elements(each.reward) for each in recipes):
        with_elements(steps)
    if not held and (plan.learning_rates[1:] or plan.target):
        raise InputError("there are no validation steps to choose by; add 'val' to the study")
    tests = {name: _Test.of(name, names, [*steps, *held]) for name, names in plan.tests.items()}
    request = plan.model_dump(include={"model", "start", "data", "val"})
    with (ranks := launched()).led(claimed(folder, request, "study")):
        runs = _Runs(plan, steps, held, folder)
        start = runs.start()
        trained = {name: runs.seeds_of(name, start) for name in plan.recipes}
        models = {START: [start]} | {n: [str(r.run) for r in own] for n, own in trained.items()}
        result = Comparison(
            plan.baseline,
            {name: test.rows(models, plan.baseline, folder) for name, test in tests.items()},
            {name: _effort(own, runs.rates[name], plan.target) for name, own in trained.items()},
            plan.target,
        )
        if ranks.leads:
            write_json(folder / "result.json", {"version": 1, "request": request} | as_json(result))
            with staged(folder / "table.md") as draft:
                draft.write_text(result.markdown(), encoding="utf-8")
            result.write_page(folder / "report.html", folder.name)
    return result


class _Runs:
    def __init__(self, plan: Study, steps: list[Step], held: list[Step], folder: Path) -> None:
        self._plan, self._steps, self._held, self._folder = plan, steps, held, folder
        self.rates: dict[str, float] = {}

    def start(self) -> str:
        """Every screenshot is seen once here, so that no recipe's time pays for the cache."""
        if self._plan.start:
            return str(self._train(START, START, model=self._plan.model).run)
        options = self._plan.recipe(next(iter(self._plan.recipes))).model_dump(
            include={"dialect", "max_pixels", "device", "precision"}
        )
        model = load(name := str(self._plan.model), max_reply_tokens=1, **options)
        predict_steps(model, [each[0] for each in by_screenshot(self._steps)], ranks=launched())
        return name

    def seeds_of(self, name: str, start: str) -> list[Trained]:
        """At the learning rate that validates best with the first seed."""

        def train(rate: float, seed: int) -> Trained:
            place = f"{name}/rate-{rate:g}-seed-{seed}"
            return self._train(name, place, model=start, learning_rate=rate, seed=seed)

        first, *others = self._plan.seeds
        rates = self._plan.learning_rates or [self._plan.recipe(name).learning_rate]
        tried = {rate: train(rate, first) for rate in rates}
        best = self.rates[name] = max(rates, key=lambda rate: _validated(tried[rate]))
        return [tried[best], *(train(best, seed) for seed in others)]

    def _train(self, name: str, place: str, **more: Any) -> Trained:
        log.info("== Training %s", place)
        recipe, folder = self._plan.recipe(name, **more), self._folder / "runs" / place
        return train_on(recipe, reward_of(recipe), self._steps, self._held, folder)


@dataclass(frozen=True)
class _Test:
    name: str
    steps: list[Step]
    protocol: str

    @classmethod
    def of(cls, name: str, names: list[str], seen: list[Step]) -> "_Test":
        sources = list(map(Source.named, names))
        steps, asked = list[Step](), set[object]()
        for source in sources:  # a step that an earlier one has too counts once
            own = require_pixels(source.steps())
            steps += [step for step in own if _question(step) not in asked]
            asked.update(map(_question, own))
        if shared := overlap(seen, steps):
            raise InputError(
                f"test {name}: {len(shared)} steps share a screenshot or episode with the steps "
                "to train or validate on; keep them apart"
            )
        return cls(name, steps, sources[0].protocol(steps[0]))

    def rows(self, models: dict[str, list[str]], baseline: str, folder: Path) -> dict[str, Row]:
        scores = {
            name: [self._scores(name, m, folder) for m in own] for name, own in models.items()
        }
        screens = list(map(screen_of, self.steps))
        theirs, rows = fmean(map(fmean, scores[baseline])), {}
        for name, own in scores.items():
            mean = fmean(by_seed := list(map(fmean, own)))
            if name == baseline:
                rows[name] = Row(by_seed, mean)
            else:
                interval = paired_interval(own, scores[baseline], screens)
                rows[name] = Row(by_seed, mean, mean - theirs, interval)
        return rows

    def _scores(self, name: str, model: str, folder: Path) -> list[float]:
        place = START if name == START else f"{name}/{Path(model).name}"
        log.info("== Testing %s on %s", place, self.name)
        out, protocol = folder / "tests" / self.name / place, protocol_named(self.protocol)
        predicted, _ = evaluate(model, self.steps, out, Trial(self.protocol), {})
        return [protocol.of_step(step).value for step in predicted]


def _question(step: Step) -> object:
    return step.screenshot.source and step.screenshot.digest, step.instruction, step.history


def _validated(run: Trained) -> float:
    return run.validation["accuracy"].value if run.validation else 0


def _effort(runs: list[Trained], rate: float, target: float | None) -> Effort:
    def time_to_target(run: Trained) -> float | None:
        clock = zip(accumulate(line["seconds"] for line in run.log), run.log, strict=True)
        times = (at for at, line in clock if target and (line.get("val_accuracy") or 0) >= target)
        return next(times, None)

    seconds = [sum(line["seconds"] for line in run.log) for run in runs]
    return Effort(rate, seconds, list(map(time_to_target, runs)))
