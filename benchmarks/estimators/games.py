"""Games whose exact Shapley values are known. tests/data/games/README.md describes the files."""

import json
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from explainer.shapley import estimate
from explainer.shapley.coalitions import Coalitions, Floats


@dataclass(frozen=True, eq=False)
class SolvedGame:
    name: str  # changes with the worths, so that a cached run is never taken for another game's
    play: Callable[[Coalitions], Floats]
    exact: Floats  # (players,)

    @property
    def players(self) -> int:
        return len(self.exact)


def read_games(folder: Path) -> list[SolvedGame]:
    return [read_game(path) for path in sorted(folder.iterdir()) if path.suffix == ".json"]


def side_by_side(games: Sequence[SolvedGame]) -> SolvedGame:
    """One large game: the sum of `games`, each on players of its own, who therefore keep their values."""
    starts = np.cumsum([game.players for game in games])[:-1]

    def play(coalitions: Coalitions) -> Floats:
        parts = np.split(coalitions, starts, axis=1)
        return np.asarray(sum(game.play(part) for game, part in zip(games, parts, strict=True)))

    return SolvedGame("+".join(game.name for game in games), play, np.concatenate([game.exact for game in games]))


def read_game(path: Path) -> SolvedGame:
    record = json.loads(path.read_text(encoding="utf-8"))
    worths = np.array(record["similarity"])[record["answer_of_coalition"]]
    bits = 1 << np.arange(record["players"])

    def play(coalitions: Coalitions) -> Floats:
        return np.asarray(worths[coalitions @ bits])

    name = f"{path.stem}@{zlib.crc32(worths.tobytes()):08x}"
    return SolvedGame(name, play, estimate(play, len(bits), method="exact").values)
