"""Simulated studies in a Latin square: for planning, and for checking the tests."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from analysis.stats.pair_test import Trials
from analysis.table import Floats
from study.latin_square import condition_for
from study.score_model import Population


@dataclass(frozen=True)
class Design(Trials):
    @classmethod
    def latin_square(cls, participants: int, items: int, conditions: int, each: int | None = None) -> Self:
        """With `each`, a participant rates that many items, drawn as a study draws them: least given first."""
        each = min(each or items, items)
        participant, turn = np.divmod(np.arange(participants * each), each)
        group, position = participant % conditions, participant // conditions * each + turn
        cycle, item = np.divmod(position, items)
        if each < items:
            # Each pass of a group through the items has its own order, so that participants do not form batches.
            # Items keep their item group, and those of a participant who spans two passes keep their position.
            generator, fixed = np.random.default_rng(0), np.ptp(cycle.reshape(-1, each), axis=1)[participant] > 0
            batch = (cycle * conditions + group) * conditions + item % conditions
            rows = np.flatnonzero(~fixed)
            shuffled = rows[np.lexsort((generator.random(len(rows)), batch[rows]))]
            item[rows[np.argsort(batch[rows], kind="stable")]] = item[shuffled]
        square = np.array([[condition_for(g, i, conditions) for i in range(conditions)] for g in range(conditions)])
        return cls(participant, item, square[group, item % conditions])

    def draw_scores(self, population: Population, runs: int, generator: np.random.Generator) -> Floats:
        """Return (trials, runs) scores. Every run has its own participants and items."""
        people = population.draw_level_effects("participant", int(self.participant.max()) + 1, runs, generator)
        items = population.draw_level_effects("item", int(self.item.max()) + 1, runs, generator)
        level_effects = people[self.participant, self.condition] + items[self.item, self.condition]
        return population.draw_scores(self.condition, level_effects, generator)

    def table(self, scores: Floats, criterion: str) -> pd.DataFrame:
        names = {"participant": self.participant, "item": self.item, "condition": self.condition}
        columns = {name: np.char.add(name[0], (numbers + 1).astype(str)) for name, numbers in names.items()}
        return pd.DataFrame(columns).assign(criterion=criterion, score=scores.astype(int), simulated=True)
