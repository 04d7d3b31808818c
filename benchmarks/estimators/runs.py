"""Running an estimator on games, and keeping the finished runs so that a benchmark can resume."""

import json
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.estimators.games import SolvedGame
from explainer.shapley.coalitions import Coalitions, Floats


class CountedGame:
    """A game as an estimator gets it: without its exact values, and remembering what it was asked."""

    def __init__(self, game: SolvedGame) -> None:
        self.name, self.players, self._play = game.name, game.players, game.play
        self.batches: list[Coalitions] = []

    def __call__(self, coalitions: Coalitions) -> Floats:
        self.batches.append(np.atleast_2d(coalitions).astype(bool))
        return self._play(self.batches[-1])

    @property
    def asked(self) -> Coalitions:
        return np.vstack(self.batches)


# (game, budget, seed) -> (values, standard errors if it gives any)
Estimator = Callable[[CountedGame, int | None, int], tuple[Floats, Floats | None]]


@dataclass(frozen=True)
class Contender:
    name: str
    estimator: Estimator
    budgets: Sequence[int | None]  # None is the default stopping rule
    seeds: int
    version: str = ""  # cached runs of another version are made again


@dataclass(frozen=True)
class Run:
    estimator: str
    game: str
    budget: int | None
    seed: int
    error: float  # |estimate - exact| / |exact|
    squared_error: float  # mean over the players, in the game's units
    coverage: float | None  # share of the exact values within 1.96 standard errors
    evaluations: int  # distinct coalitions
    calls: int
    seconds: float  # CPU time; looking up a recorded game costs next to nothing
    version: str = ""


class Cache:
    """Finished runs, one JSON object a line."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        lines = path.read_text(encoding="utf-8").splitlines() if path and path.exists() else []
        runs = (Run(**json.loads(line)) for line in lines)
        self._runs = {(run.estimator, run.version, run.game, run.budget, run.seed): run for run in runs}

    def runs(self, contender: Contender, games: Sequence[SolvedGame], deadline: float) -> Iterator[Run]:
        """The contender's runs. After `deadline` (of `time.monotonic`), only those that are finished already."""
        for game, seed in product(games, range(contender.seeds)):
            keys = [(contender.name, contender.version, game.name, budget, seed) for budget in contender.budgets]
            missing = [key for key in keys if key not in self._runs]
            if missing and time.monotonic() < deadline:
                if seed == 0:
                    print(f"{contender.name} on {game.name}", file=sys.stderr)
                for key in missing:
                    self._runs[key] = self._keep(measure(contender, game, key[3], seed))
            yield from (self._runs[key] for key in keys if key in self._runs)

    def _keep(self, run: Run) -> Run:
        if self._path:
            with self._path.open("a", encoding="utf-8") as file:
                print(json.dumps(asdict(run)), file=file)
        return run


def measure(contender: Contender, game: SolvedGame, budget: int | None, seed: int) -> Run:
    counted = CountedGame(game)
    start = time.process_time()
    values, errors = contender.estimator(counted, budget, seed)
    seconds = time.process_time() - start
    misses = np.abs(values - game.exact)
    return Run(
        estimator=contender.name,
        game=game.name,
        budget=budget,
        seed=seed,
        error=float(np.linalg.norm(misses) / np.linalg.norm(game.exact)),
        squared_error=float(np.mean(misses**2)),
        coverage=None if errors is None else float(np.mean(misses <= 1.96 * errors + 1e-12)),
        evaluations=len(np.unique(counted.asked, axis=0)),
        calls=len(counted.batches),
        seconds=seconds,
        version=contender.version,
    )
