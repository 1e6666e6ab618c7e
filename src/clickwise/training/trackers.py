"""A run's metrics, sent also to TensorBoard or Weights & Biases."""

import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from clickwise.errors import InputError

Track = Callable[[int, Mapping[str, float | None]], None]


@contextmanager
def _tensorboard(folder: Path, done: int) -> Iterator[Track]:
    from torch.utils.tensorboard import SummaryWriter

    def track(number: int, metrics: Mapping[str, float | None]) -> None:
        for name, value in metrics.items():
            writer.add_scalar(name, value, number)

    with SummaryWriter(folder / "tensorboard", purge_step=done + 1) as writer:
        yield track


@contextmanager
def _wandb(folder: Path, done: int) -> Iterator[Track]:
    import wandb

    record = folder / "wandb-id"
    if not done or not record.exists():
        record.write_text(secrets.token_hex(8))
    try:
        run = wandb.init(dir=folder, name=folder.name, id=record.read_text(), resume="allow")
    except wandb.Error as error:
        raise InputError(f"wandb did not start ({error}); log in, or drop that tracker") from None
    with run:
        yield lambda number, metrics: run.log(dict(metrics), step=number)


_TRACKERS = {"tensorboard": _tensorboard, "wandb": _wandb}


@contextmanager
def tracking(names: Sequence[str], folder: Path, done: int) -> Iterator[Track]:
    """`done` is the step that the run resumes after."""

    def track(number: int, metrics: Mapping[str, float | None]) -> None:
        for each in started:
            each(number, {name: value for name, value in metrics.items() if value is not None})

    with ExitStack() as stack:
        try:
            started = [stack.enter_context(_TRACKERS[name](folder, done)) for name in names]
        except ImportError as error:
            raise InputError(f"{error}; run pip install {' '.join(names)}") from None
        yield track
