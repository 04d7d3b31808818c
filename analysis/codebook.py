"""What each column of the exported data means."""

import pandas as pd

from analysis.evidence import Evidence
from explainer.divergence import DIVERGENT

DEMOGRAPHIC = "demographic_"
MEANINGS = {
    "participant": "Who gave it.",
    "item": "The photo and question that were rated.",
    "condition": "The kind of explanation that was shown.",
    "group": "The participant's group in the Latin square.",
    "trial": "The page's place in the participant's order, from 1, counting practice and attention checks.",
    "seconds": "How long the trial's page was on the screen.",
    "answer_correct": "Whether the participant thought the model's answer correct: yes, partly or no.",
    "question_type": "The item's type of question.",
    "question": "What the model was asked.",
    "answer": "The model's answer, which the explanation explains.",
    "bleu": "Sentence BLEU of the answer against the item's references, from 0 to 100. Empty without references.",
    "similarity": "Sentence-BERT cosine similarity of the answer to the closest reference. Empty without references.",
    "vqa_accuracy": "VQA accuracy of the answer, from 0 to 1. Empty unless the item has VQA's ten answers.",
    "deletion": "Area under the deletion curve. Smaller is more faithful. Empty if it was not measured.",
    "insertion": "Area under the insertion curve. Larger is more faithful. Empty if it was not measured.",
    "opposed_share": "Of the weight that two of the item's explanations put on the same places, the share on which "
    "their signs differ.",
    "divergent": f"Whether the item's explanations diverge: in a stored study, opposed_share from {DIVERGENT}.",
    "best_score": "The good end of the scale.",
    "worst_score": "The bad end of the scale.",
    "simulated": "True if the ratings come from a program, not from people.",
    "pilot": "True if the ratings come from a pilot.",
    "excluded_score": "A score that is not part of the results, as its participant or its item was excluded.",
    "status": "finished, unfinished, without_ratings, excluded or screened_out. Those who withdrew are not listed.",
    "flags": "Signs of carelessness by the protocol's thresholds: speeding, straight-lining or failed-checks. "
    "Several are separated by |.",
    "flag_details": "The figure behind each flag.",
    "failed_checks": "How many attention checks they failed.",
    "source": "How they enrolled: personal (link), open (link), prolific or lab.",
    "consented_at": "When they consented, in UTC.",
    "finished_at": "When they finished, in UTC.",
    "prolific_pid": "Their id on Prolific, until recruitment ids are purged.",
    "prolific_study_id": "The study's id on Prolific.",
    "prolific_session_id": "Their submission's id on Prolific.",
    "on_item": "The item on whose page the comment was written. Empty for the comment at the end.",
    "comment": "What they wrote. In a CSV file, text that starts like a formula has an apostrophe put before it.",
}


def codebook(sheets: dict[str, pd.DataFrame], evidence: Evidence) -> pd.DataFrame:
    scale, questions = evidence.scale, evidence.fieldwork.protocol.demographics if evidence.fieldwork else {}
    statements = "; ".join(f"{name}: {text}" if text else name for name, text in evidence.criteria.items())
    direction = "Which end is best was not given." if scale.assumed else f"{scale.direction}."
    values = f"A number from {scale.low} to {scale.high}"
    if not scale.is_continuous:
        values = f"One of: {'; '.join(map(scale.label, scale.points))}"
    meanings = MEANINGS | {
        "criterion": f"What was rated. {statements}",
        "score": f"{values}. {direction}",
        **{DEMOGRAPHIC + name: f"Their answer to: {each.question}" for name, each in questions.items()},
    }
    rows = [(name, column, meanings[column]) for name, sheet in sheets.items() for column in sheet.columns]
    return pd.DataFrame(rows, columns=["sheet", "column", "meaning"])
