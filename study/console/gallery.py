"""Every item under every condition, with whatever is known about each explanation."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from explainer.divergence import compare_explanations
from explainer.models import Entry
from explainer.summary import MEASURES
from study.models import Exclusion, Stimulus, Study


@dataclass(frozen=True)
class Panel:
    stimulus: Stimulus

    @property
    def measures(self) -> list[tuple[str, str]]:
        """An explanation that was made elsewhere may have none."""
        explanation = self.stimulus.explanation
        known = explanation.diagnostics
        found = [
            (title, f"{known[key]:{style}}") for key, (title, style) in MEASURES.items() if known.get(key) is not None
        ]
        return [("model answers", f"{explanation.evaluations:,}"), *found] if explanation.evaluations else found


@dataclass(frozen=True)
class Row:
    entry: Entry
    panels: Sequence[Panel]
    exclusion: Exclusion | None

    @property
    def finished(self) -> list[Stimulus]:
        return [panel.stimulus for panel in self.panels if panel.stimulus.explanation.finished_at]

    @property
    def answers(self) -> list[str]:
        return list(dict.fromkeys(stimulus.explanation.answer for stimulus in self.finished))

    @property
    def divergent(self) -> list[tuple[Stimulus, Stimulus]]:
        pairs = compare_explanations(
            (stimulus, stimulus.condition.recipe.settings, stimulus.explanation) for stimulus in self.finished
        )
        return [(pair.first, pair.second) for pair in pairs if pair.is_divergent]


def gallery(study: Study, entries: Sequence[Entry]) -> list[Row]:
    panels = defaultdict(list)
    stimuli = study.stimuli.filter(entry__in=entries).select_related("condition__recipe", "explanation")
    for stimulus in stimuli.order_by("condition__position"):
        panels[stimulus.entry_id].append(Panel(stimulus))
    exclusions = {each.entry_id: each for each in study.exclusions.active().of_items()}
    return [Row(entry, panels[entry.pk], exclusions.get(entry.pk)) for entry in entries]
