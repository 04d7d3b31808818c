"""A study's ratings, joined with what is known of each stimulus."""

from collections import defaultdict
from typing import Any

import pandas as pd
from django.db.models import QuerySet

from analysis.bleu import compute_vqa_accuracy, sentence_bleu
from analysis.correlations import FAITHFULNESS
from analysis.evidence import Pictures
from analysis.table import COLUMNS
from explainer.divergence import ComparedPair, compare_explanations
from study.models import Stimulus, Study, group_label, participant_label
from xaistudy.storage.blobs import stored_path


def stored_ratings(study: Study, pilot: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tidy tables of the results and of what was excluded from them."""
    trials = _frame(
        study.result_trials(with_excluded=True, pilot=pilot),
        key="pk",
        participant="participant__number",
        group="participant__group",
        trial="position",
        seconds="seconds",
        answer_correct="answer_correct",
        stimulus="showings__stimulus",
    )
    trials = trials.sort_values(["participant", "trial"]).assign(
        participant=trials["participant"].map(participant_label),
        group=trials["group"].map(group_label, na_action="ignore"),
        answer_correct=trials["answer_correct"].where(trials["answer_correct"] != ""),
    )
    stored = study.result_ratings(with_excluded=True, pilot=pilot).order_by("pk")
    scores = _frame(stored, key="trial", criterion="criterion", score="score").astype({"key": int, "score": int})
    rows = trials.astype({"key": int, "stimulus": int}).merge(scores, on="key").merge(_stimuli(study), on="stimulus")
    counts = rows["key"].isin(list(study.result_trials(pilot=pilot).values_list("pk", flat=True)))
    rows = rows[[*COLUMNS, *rows.columns.drop([*COLUMNS, "key", "stimulus"])]]
    return rows[counts], rows[~counts]


def item_pictures(study: Study) -> dict[str, Pictures]:
    found: dict[str, Pictures] = {}
    for each in study.rated_stimuli().select_related("entry", "condition", "explanation").order_by("condition"):
        new = Pictures(stored_path(each.explanation.photo), {}, each.entry.attribution)
        found.setdefault(each.entry.label, new).explanations[each.condition.name] = stored_path(
            each.explanation.overlay
        )
    return found


def _frame(rows: QuerySet[Any], **columns: str) -> pd.DataFrame:
    return pd.DataFrame(list(rows.values_list(*columns.values())), columns=list(columns))


def _stimuli(study: Study) -> pd.DataFrame:
    stimuli = list(study.stimuli.select_related("entry__item", "condition__recipe", "explanation"))
    similarities, worst_pairs = study.dataset.similarities(), _find_most_opposed_pairs(stimuli)
    table = pd.DataFrame(
        {
            "stimulus": each.pk,
            "item": each.entry.label,
            "condition": each.condition.name,
            "question_type": each.entry.question_type or None,
            "question": each.entry.item.question,
            "answer": each.explanation.answer,
            "bleu": sentence_bleu(each.explanation.answer, each.entry.references),
            "similarity": similarities.get((each.explanation_id, each.entry.references_hash)),
            **{measure: each.explanation.diagnostics.get(measure) for measure in FAITHFULNESS},
            "opposed_share": pair.opposed_share if (pair := worst_pairs.get(each.entry_id)) else None,
            "divergent": ("yes" if pair.is_divergent else "no") if pair else None,
            "vqa_accuracy": compute_vqa_accuracy(each.explanation.answer, each.entry.references),
        }
        for each in stimuli
    )
    return table if table["vqa_accuracy"].notna().any() else table.drop(columns="vqa_accuracy")


def _find_most_opposed_pairs(stimuli: list[Stimulus]) -> dict[int, ComparedPair[Stimulus]]:
    """Return, by entry id, the pair of its explanations that has the largest opposed share."""
    by_entry = defaultdict(list)
    for stimulus in stimuli:
        by_entry[stimulus.entry_id].append((stimulus, stimulus.condition.recipe.settings, stimulus.explanation))
    return {
        entry: max(pairs, key=lambda pair: pair.opposed_share)
        for entry, explanations in by_entry.items()
        if (pairs := compare_explanations(explanations))
    }
