"""Time a whole GRPO step in clickwise and in TRL, on the same work, one after the other.

    python benchmarks/grpo_vs_trl.py --case smolvlm-cold --json

Each trainer runs in a process of its own, so that its peak memory is its own. TRL is tried at
every micro-batch size, and the fastest is the one compared. docs/performance.md has the method.
"""

import argparse
import json
import multiprocessing
import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Any

from clickwise.data import Source, by_screenshot
from clickwise.dialects import DIALECTS, View
from clickwise.rewards import load_reward
from clickwise.steps import Step


@dataclass(frozen=True)
class Case:
    model: str
    max_pixels: int
    group_size: int
    reply_tokens: int
    lora_rank: int = 16
    beta: float = 0.04
    learning_rate: float = 1e-6


CASES = {"smolvlm-cold": Case("HuggingFaceTB/SmolVLM-256M-Instruct", 512 * 512, 8, 16)}
WARM_UP = 1


@dataclass(frozen=True)
class Measure:
    seconds: float  # the median step
    peak_bytes: int
    steps: list[float]


def workload(count: int) -> list[Step]:
    """One instruction on each of so many different screenshots."""
    screens = by_screenshot(Source.named("demo:train").steps())
    return [steps[0] for steps in screens[:: len(screens) // count][:count]]


def reward(step: Step, reply: Any) -> float:
    """An untrained model earns nothing by `default`, so its replies' lengths break the tie."""
    return DEFAULT(step, reply)["total"] + len(reply.text) / 100


DEFAULT = load_reward("default")


def time_clickwise(case: Case, count: int, folder: Path) -> list[float]:
    from clickwise.training.preparation import prepare
    from clickwise.training.recipe import load_recipe
    from clickwise.training.run import Run
    from clickwise.training.schedule import Schedule

    os.environ["CLICKWISE_CACHE"] = str(folder / "cache")  # empty, so every screenshot is new
    recipe = load_recipe(
        "lpo",
        {
            "model": case.model,
            "prompt": "{instruction}",
            "max_pixels": case.max_pixels,
            "batch_size": 1,
            "group_size": case.group_size,
            "min_reply_tokens": case.reply_tokens,
            "max_reply_tokens": case.reply_tokens,
            "lora_rank": case.lora_rank,
            "lora_alpha": 2 * case.lora_rank,
            "beta": case.beta,
            "learning_rate": case.learning_rate,
        },
    )
    _, _, grpo = prepare(recipe, lambda step, reply: {"total": reward(step, reply)})
    schedule, run = Schedule(workload(count), recipe), Run(folder)
    ends = [time.perf_counter()]
    for number in range(1, count + 1):
        outcome = grpo.step(schedule.batch(number))
        run.log(number, outcome)
        ends.append(now())
        check_work(case, outcome.metrics["reply_tokens"], outcome.metrics["grad_norm"])
    return ends


def time_trl(case: Case, count: int, folder: Path, micro_batch: int, tuned: bool) -> list[float]:
    import torch
    from datasets import Dataset
    from peft import LoraConfig
    from transformers import AutoModelForImageTextToText, AutoProcessor, TrainerCallback
    from trl import GRPOConfig, GRPOTrainer

    from clickwise.models.architectures import ARCHITECTURES
    from clickwise.models.hardware import pick_device, pick_dtype, tune_process

    device = pick_device()
    if tuned:
        tune_process(device)
    dtype = pick_dtype(device)
    model = AutoModelForImageTextToText.from_pretrained(case.model, dtype=dtype)
    processor = AutoProcessor.from_pretrained(case.model, padding_side="left")
    ARCHITECTURES[model.config.model_type].limit_pixels(processor, case.max_pixels)
    decoder = next(name for name, each in model.named_modules() if each is model.get_decoder())
    steps = workload(count)
    rows = [
        {
            "prompt": [{"role": "user", "content": step.instruction}],
            "image": step.screenshot.pixels(),
            "index": index,
        }
        for index, step in enumerate(steps)
    ]

    def trl_reward(completions: list[Any], index: list[int], **_: Any) -> list[float]:
        view = View(steps[index[0]].screenshot.size, (512, 512))
        replies = (DIALECTS["native"].read(each[0]["content"], view) for each in completions)
        return [reward(steps[i], reply) for i, reply in zip(index, replies, strict=True)]

    ends = []

    class Clock(TrainerCallback):
        def on_train_begin(self, *_: Any, **__: Any) -> None:
            ends.append(now())

        def on_log(self, *_: Any, logs: dict[str, float], **__: Any) -> None:
            if "grad_norm" in logs:
                ends.append(now())
                check_work(case, logs["completions/mean_length"], logs["grad_norm"])

    config = GRPOConfig(
        output_dir=str(folder),
        max_steps=count,
        per_device_train_batch_size=micro_batch,
        gradient_accumulation_steps=case.group_size // micro_batch,
        num_generations=case.group_size,
        max_completion_length=case.reply_tokens,
        generation_kwargs={"min_new_tokens": case.reply_tokens},
        beta=case.beta,
        learning_rate=case.learning_rate,
        loss_type="grpo",
        use_bias_correction_kl=False,
        epsilon_high=0.28,
        bf16=dtype == torch.bfloat16,
        use_cpu=device.type == "cpu",
        gradient_checkpointing=False,  # on by default, and slower
        optim="adamw_torch_fused",
        logging_steps=1,
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
    )
    adapter = LoraConfig(
        r=case.lora_rank, lora_alpha=2 * case.lora_rank, target_modules=rf"{decoder}\..*_proj"
    )
    GRPOTrainer(
        model,
        trl_reward,
        config,
        Dataset.from_list(rows),
        processing_class=processor,
        peft_config=adapter,
        callbacks=[Clock()],
    ).train()
    return ends


def check_work(case: Case, reply_tokens: float | None, grad_norm: float | None) -> None:
    if reply_tokens != case.reply_tokens or not grad_norm:
        raise RuntimeError(f"unequal work: replies of {reply_tokens} tokens, gradient {grad_norm}")


def now() -> float:
    import torch

    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


def measure(trainer: Callable[..., list[float]], case: Case, timed: int, *more: int) -> Measure:
    import torch

    os.dup2(2, 1)  # standard output is for the result alone
    with tempfile.TemporaryDirectory() as folder:
        ends = trainer(case, WARM_UP + timed, Path(folder), *more)
    steps = [end - start for start, end in pairwise(ends[WARM_UP:])]
    if torch.cuda.is_available():
        peak = torch.cuda.max_memory_allocated()
    else:
        unit = 1 if sys.platform == "darwin" else 1024
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    return Measure(median(steps), peak, steps)


def apart(label: str, *arguments: Any) -> Measure:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        result = process.submit(measure, *arguments).result()
    print(f"{label}: {result.seconds:.2f} s, {result.peak_bytes / 1e9:.2f} GB", file=sys.stderr)
    return result


def compare(case: Case, timed: int, micro_batches: list[int] | None) -> dict[str, Any]:
    divisors = [size for size in range(1, case.group_size + 1) if case.group_size % size == 0]
    ours = apart("clickwise", time_clickwise, case, timed)
    tried = {
        size: apart(f"TRL, micro-batches of {size}", time_trl, case, timed, size, False)
        for size in micro_batches or divisors
    }
    best = min(tried, key=lambda size: tried[size].seconds)
    # clickwise tunes its process's allocator. TRL gets the better of each figure, with or without.
    tuned = apart(f"TRL, micro-batches of {best}, tuned", time_trl, case, timed, best, True)
    return {
        "speedup": min(tried[best].seconds, tuned.seconds) / ours.seconds,
        "memory_ratio": ours.peak_bytes / min(tried[best].peak_bytes, tuned.peak_bytes),
        "clickwise": asdict(ours),
        "trl_micro_batch": best,
        "trl": {size: asdict(result) for size, result in tried.items()},
        "trl_tuned": asdict(tuned),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--case", action="append", choices=CASES, help="repeats; default: all")
    parser.add_argument("--steps", type=int, default=3, help="timed steps for each trainer")
    parser.add_argument("--micro-batch", action="append", type=int, help="TRL's; default: all")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    options = parser.parse_args()
    cases = {
        name: compare(CASES[name], options.steps, options.micro_batch)
        for name in options.case or CASES
    }
    if options.json:
        print(json.dumps({"cases": cases}))
        return
    for name, result in cases.items():
        print(f"{name}: {result['speedup']:.1f}x TRL, in {result['memory_ratio']:.2f}x its memory")


if __name__ == "__main__":
    main()
