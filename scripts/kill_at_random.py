"""Kill train, eval, annotate and collect at random moments, and compare with unbroken runs.

    python scripts/kill_at_random.py MODEL --kills 6

Any local model will do, and a tiny one is quickest. Exits with 1 if an output differs.
"""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path


def commands(model: str, site: Path) -> dict[str, tuple[list[str], list[str]]]:
    """Each verb's arguments, and the files that must come out the same."""
    short = ["max_reply_tokens=8", "prompt={instruction}", "batch_size=2", "max_val_size=8"]
    often = ["max_steps=40", "checkpoint_every=2", "validate_every=5", "keep_best=true"]
    return {
        "train": (
            ["sft", "--data", "demo:val", "--model", model, "--out", "out", *short, *often],
            ["out/model/adapter_model.safetensors", "out/metrics.jsonl"],
        ),
        "eval": (
            [model, "demo:test", "--dialect", "native", "--max-reply-tokens", "8", "--out", "out"],
            ["out/predictions.jsonl", "out/replies.jsonl"],
        ),
        "annotate": (["demo:train_forms", "--relabel", "--out", "out.jsonl"], ["out.jsonl"]),
        "collect": ([str(site), "--viewport", "400x300", "--out", "out.jsonl"], ["out.jsonl"]),
    }


def run(arguments: list[str], folder: Path, seconds: float | None = None) -> float | None:
    """How long it worked after its first file, or None if it was killed after so many seconds."""
    folder.mkdir(exist_ok=True)
    for lock in folder.glob("*/.lock"):
        lock.unlink()
    command = [sys.executable, "-m", "clickwise", *arguments]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=folder, start_new_session=True, **quiet) as process:
        while process.poll() is None and not any(folder.glob("*/.lock")):
            time.sleep(0.01)
        started = time.monotonic()
        with suppress(subprocess.TimeoutExpired):
            if process.wait(seconds):
                sys.exit(f"clickwise {' '.join(arguments)} failed")
            return time.monotonic() - started
        os.killpg(process.pid, signal.SIGKILL)
    return None


def content(path: Path) -> object:
    if path.suffix != ".jsonl":
        return path.read_bytes()
    return [json.loads(line) | {"seconds": 0} for line in path.read_bytes().splitlines()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", type=lambda name: str(Path(name).resolve()))
    parser.add_argument("--kills", type=int, default=6, help="of each verb")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    chance, differed = random.Random(options.seed), False
    with tempfile.TemporaryDirectory() as scratch:
        (site := Path(scratch, "site")).mkdir()
        for number, name in enumerate(["index", *"abcde"]):
            link = f'<a href="{"abcdea"[number]}.html">Next</a>'
            (site / f"{name}.html").write_text(f"<button>Save {name}</button>{link}")
        for verb, (arguments, outputs) in commands(options.model, site).items():
            whole = Path(scratch, verb)
            length, kills, same = run([verb, *arguments], whole), 0, True
            while kills < options.kills:
                broken = Path(tempfile.mkdtemp(dir=scratch))
                while True:
                    moment = chance.uniform(0, 0.7 * length) if kills < options.kills else None
                    if run([verb, *arguments], broken, moment):
                        break
                    kills += 1
                same &= all(content(whole / name) == content(broken / name) for name in outputs)
            print(f"{verb}: {kills} kills, {'the same' if same else 'ANOTHER'} output", flush=True)
            differed |= not same
    sys.exit(differed)


if __name__ == "__main__":
    main()
