"""The training loop of every learner, with checkpoints that resume it exactly."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
import torch

from smarthome.agents.learning.base import Learner, Trained
from smarthome.agents.learning.ppo.learner import PpoLearner
from smarthome.agents.learning.snapshot import PACKED, pack, unpack
from smarthome.config.registries import AGENTS
from smarthome.config.saved import policies
from smarthome.config.schema import Config
from smarthome.config.world import World
from smarthome.errors import SmarthomeError
from smarthome.evaluation.tables import score
from smarthome.homes.home import blaming
from smarthome.reporting.progress import progress
from smarthome.schema import Array
from smarthome.storage.folder import CHECKPOINT, TRAINING_COLUMNS, RunFolder
from smarthome.storage.tensors import load_tensors, save_policy, save_tensors
from smarthome.training.drawn_homes import DrawnHomes
from smarthome.training.tensorboard import curve_writer
from smarthome.training.transfer import warm_start
from smarthome.training.validation import Validation, set_aside

CLOCK_READINGS = 10
CURVE, KEPT = "curve.", "kept."


def train(config: Config, world: World, folder: RunFolder) -> tuple[Trained, dict[str, Any]]:
    """The trained networks, and the `train` entry of the metrics."""
    training = Training(config, world, folder)
    if folder.has(CHECKPOINT):
        training.restore()
    else:
        training.begin()
    training.run()
    trained, validation = training.kept, training.validation
    save_policy(folder, trained)
    episodes = training.rounds * training.learner.episodes_per_round
    return trained, {
        "seconds": training.seconds,
        "episodes": episodes,
        "env_steps": episodes * config.home.clock.steps * config.seeds,
        "seconds_by_episode": training.clock,
        **({"validation": validation.summary()} if validation.rows else {}),
        **({"transfer": training.transfer} if training.transfer else {}),
    }


class Training:
    def __init__(self, config: Config, world: World, folder: RunFolder) -> None:
        if config.device == "cuda" and not torch.cuda.is_available():
            raise SmarthomeError("device=cuda, but PyTorch finds no GPU here; use device=cpu")
        self.config, self.world, self.folder = config, world, folder
        days, validation_episodes = set_aside(world.training)
        self.learner: Learner = AGENTS.builder(config.name("agent"))(
            config.agent, world.problem, days, config.seed_list, config.device
        )
        if isinstance(self.learner, PpoLearner) and self.learner.settings.drawn_homes:
            self.learner.draw_home = DrawnHomes(config)
        self.rounds = -(-config.training_episodes // self.learner.episodes_per_round)
        self.validation = Validation(config, world.problem, validation_episodes, self.rounds)
        probes = config.train.probes
        self.probe_rounds = (
            set(np.linspace(0, self.rounds, probes + 1).round()) if probes else set()
        )
        self.done, self.seconds = 0, 0.0
        self.transfer: dict[str, Any] = {}
        self.curves: dict[str, list[Array]] = {}  # for each round, a value for each seed
        self.probes: list[dict[str, float]] = []
        self.clock: list[tuple[int, float]] = []  # a seed's episodes, and all the seeds' seconds
        self.timed_rounds = set(np.linspace(0, self.rounds, CLOCK_READINGS + 1).round())

    @property
    def trained(self) -> Trained:
        mean_price = self.world.problem.mean_price
        return Trained(self.config.seed_list, self.learner.networks(), mean_price)

    @property
    def kept(self) -> Trained:
        return self.trained._replace(networks=self.validation.kept or self.trained.networks)

    def begin(self) -> None:
        started = time.perf_counter()
        self.transfer = warm_start(self.config, self.world, self.learner, self.folder)
        self.seconds = time.perf_counter() - started
        self._measure()

    def run(self) -> None:
        config, saved_at = self.config, time.monotonic()
        with (
            progress("Training", self.rounds, self.folder.verbose, self.done) as advance,
            curve_writer(self.folder, config.seed_list, config.train.tensorboard) as log,
            _deferred_interrupt() as interrupted,
        ):
            while self.done < self.rounds:
                figures = self._round()
                log(self.done * self.learner.episodes_per_round, figures)
                self._measure()
                advance(1)
                if interrupted() or time.monotonic() - saved_at >= config.train.checkpoint_seconds:
                    self.save()
                    saved_at = time.monotonic()
                if interrupted():
                    raise KeyboardInterrupt
        self.save()

    def save(self) -> None:
        tensors = {CURVE + k: torch.from_numpy(np.array(v)) for k, v in self.curves.items()}
        tensors |= {KEPT + name: it for name, it in self.validation.kept.items()}
        facts = {
            "state_dict": pack(self.learner.state_dict(), tensors),
            "clock": self.clock,
            "done": self.done,
            "seconds": self.seconds,
            "transfer": self.transfer,
            "probes": self.probes,
            "validation": self.validation.rows,
            "curves": list(self.curves),
        }
        save_tensors(self.folder, CHECKPOINT, self.learner.state() | tensors, facts)
        self.folder.write_table("training.csv", self._curve_table())
        if self.probes:
            self.folder.write_table("probes.csv", pd.DataFrame(self.probes))
        if self.validation.rows:
            self.folder.write_table("validation.csv", pd.DataFrame(self.validation.rows))

    def restore(self) -> None:
        try:
            tensors, facts = load_tensors(self.folder, CHECKPOINT)
        except SmarthomeError as error:
            raise SmarthomeError(f"{error}. Delete it to resume from the start") from None
        unfit = f"{self.folder.path / CHECKPOINT} does not fit the saved config and its learner"
        try:  # first, since an optimiser makes its tensors only as it is loaded
            saved = unpack(facts.get("state_dict", {}), tensors, self.config.device)
            self.learner.load_state_dict(saved)
        except (KeyError, ValueError, RuntimeError) as error:
            raise SmarthomeError(f"{unfit}: {' '.join(str(error).split())}") from None
        state = self.learner.state()
        others = (CURVE, KEPT, PACKED)
        shapes = {k: it.shape for k, it in tensors.items() if not k.startswith(others)}
        for key, _ in shapes.items() ^ {(key, it.shape) for key, it in state.items()}:
            raise SmarthomeError(f"{unfit}: they differ in {key}")
        with torch.no_grad():
            for key, tensor in state.items():
                tensor.copy_(tensors[key])
        self.done, self.seconds = facts["done"], facts["seconds"]
        self.transfer, self.probes = facts["transfer"], facts["probes"]
        self.clock, self.validation.rows = facts.get("clock", []), facts.get("validation", [])
        self.validation.kept = {
            key.removeprefix(KEPT): tensor.to(self.config.device, copy=True)
            for key, tensor in tensors.items()
            if key.startswith(KEPT)
        }
        self.curves = {name: list(tensors[CURVE + name].numpy()) for name in facts["curves"]}
        self.folder.say(f"Resuming after {self.done * self.learner.episodes_per_round} episodes.")

    def _round(self) -> dict[str, Array]:
        started = time.perf_counter()
        figures = self.learner.train_round(self.done, self.rounds)
        self.seconds += time.perf_counter() - started
        self.done += 1
        self._check_figures(figures)
        finite = np.isfinite(list(figures.values())).all(0)
        for tensor in self.learner.networks().values():
            finite &= tensor.detach().reshape(self.config.seeds, -1).sum(1).isfinite().cpu().numpy()
        if not finite.all():
            raise SmarthomeError(
                f"training turned to NaN or infinity for seed "
                f"{self.config.seed_list[finite.argmin()]} by episode "
                f"{self.done * self.learner.episodes_per_round}; lower agent.learning_rate"
            )
        for name, values in figures.items():
            self.curves.setdefault(name, []).append(np.asarray(values, dtype=float))
        return figures

    def _check_figures(self, figures: Any) -> None:
        names = figures.keys() if isinstance(figures, dict) else set()
        if (
            "return" not in names
            or (self.curves and names != self.curves.keys())
            or any(np.shape(values) != (self.config.seeds,) for values in figures.values())
        ):
            raise SmarthomeError(
                f"agent={self.config.name('agent')}: round {self.done} gave the figures "
                f"{list(names)}; each round must give the same ones, with a `return` among them "
                "and a value for each seed"
            )

    def _measure(self) -> None:
        episode = self.done * self.learner.episodes_per_round
        if self.done in self.timed_rounds:
            self.clock.append((episode, self.seconds))
        with blaming(f"agent={self.config.name('agent')}"):
            if self.done in self.validation.rounds_due:
                self.validation.check(self.trained, episode)
            if self.done in self.probe_rounds:
                self._probe(episode, self.kept if self.done == self.rounds else self.trained)

    def _probe(self, episode: int, trained: Trained) -> None:
        problem, episodes = self.world.problem, self.world.evaluation_episodes(self.config)
        for seed, policy in policies(self.config, problem, trained).items():
            mean = float(score(policy, problem, episodes).episodes["return"].mean())
            self.probes.append({"seed": seed, "episode": episode, "return": mean})

    def _curve_table(self) -> pd.DataFrame:
        """One row for each seed and round; `episode` and `env_steps` count for one seed."""
        if not self.curves:
            return pd.DataFrame(columns=TRAINING_COLUMNS)
        episodes = np.arange(1, self.done + 1) * self.learner.episodes_per_round
        episodes = np.tile(episodes, self.config.seeds)
        return pd.DataFrame(
            {
                "seed": np.repeat(self.config.seed_list, self.done),
                "episode": episodes,
                "env_steps": episodes * self.config.home.clock.steps,
            }
            | {name: np.array(values).T.ravel() for name, values in self.curves.items()}
        )


@contextmanager
def _deferred_interrupt() -> Iterator[Callable[[], bool]]:
    """Lets the first Ctrl-C wait for the round's end, where a checkpoint is whole."""
    pressed = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield pressed.is_set
        return

    def on_interrupt(*_: object) -> None:
        if pressed.is_set():
            raise KeyboardInterrupt
        pressed.set()

    before = signal.signal(signal.SIGINT, on_interrupt)
    try:
        yield pressed.is_set
    finally:
        signal.signal(signal.SIGINT, before)
