"""Training curves for TensorBoard, an optional extra."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec

from smarthome.errors import SmarthomeError
from smarthome.schema import Array
from smarthome.storage.folder import RunFolder


@contextmanager
def curve_writer(
    folder: RunFolder, seeds: Sequence[int], wanted: bool
) -> Iterator[Callable[[int, dict[str, Array]], None]]:
    """Gives a function that logs one round's figures against the episode."""
    if not wanted:
        yield lambda episode, figures: None
        return
    if find_spec("tensorboard") is None:
        raise SmarthomeError("train.tensorboard=true needs the extra: pip install '.[tensorboard]'")
    from torch.utils.tensorboard import SummaryWriter

    with SummaryWriter(folder.path / "tensorboard") as writer:

        def log(episode: int, figures: dict[str, Array]) -> None:
            for name, values in figures.items():
                for seed, value in zip(seeds, values, strict=True):
                    writer.add_scalar(f"{name}/seed_{seed}", value, episode)

        yield log
