"""Answers to the Human Evaluation Datasheet (HEDS 3.0, Belz and Thomson 2025) that the protocol and data determine."""

from dataclasses import dataclass

from analysis.evidence import Evidence, Fieldwork
from analysis.methods import describe_agreement, describe_quality_control, effect_methods, recruitment, training
from analysis.notation import count, listed, with_interval
from analysis.results import Results

INTRODUCTION = (
    "Answers to the Human Evaluation Datasheet, HEDS 3.0 (Belz and Thomson, 2025), under its question numbers. "
    "The questions that are not listed, such as those on payment and ethical approval, are for the authors to answer."
)


@dataclass(frozen=True)
class Answer:
    number: str
    topic: str
    text: str


def datasheet(evidence: Evidence, results: Results) -> list[Answer]:
    answers = _from_ratings(evidence, results) + (_from_study(evidence.fieldwork) if evidence.fieldwork else [])
    return sorted((each for each in answers if each.text), key=lambda each: [*map(int, each.number.split("."))])


def _from_ratings(evidence: Evidence, results: Results) -> list[Answer]:
    scale, rated = results.scale, evidence.ratings.groupby("condition")["item"].nunique()
    alphas = [f"{name} {with_interval(x.alpha.value, x.alpha.ci)}" for name, x in results.criteria.items()]
    assessed = any(criterion.alpha.value is not None for criterion in results.criteria.values())
    inter, intra = "InterAA not assessed.", "IntraAA not assessed."
    if scale.is_continuous:
        is_whole = (evidence.ratings["score"] % 1 == 0).all()
        size, values = str(scale.high - scale.low + 1) if is_whole else "continuous", f"[{scale.low}, {scale.high}]"
    else:
        size, values = str(len(scale.points)), "; ".join(map(scale.label, scale.points))
    return [
        Answer(
            "3.1.1", "Items per system", listed(f"{rated.get(name, 0):,} for {name}" for name in results.conditions)
        ),
        Answer("3.2.1", "Evaluators", f"{results.participants:,}" + " (SIMULATED)" * results.simulated),
        Answer("4.3.3", "Size of the scale", size),
        Answer("4.3.4", "Values of the scale", values),
        Answer("4.3.9", "Aggregation", "Mean, standard deviation and distribution of each condition's ratings."),
        Answer("4.3.10", "Effect size and significance", effect_methods(results)),
        Answer("4.3.11.1", "Inter-annotator agreement: method", describe_agreement(results) if assessed else inter),
        Answer("4.3.11.2", "Inter-annotator agreement: score", f"{'; '.join(alphas)}." if assessed else inter),
        Answer("4.3.12.1", "Intra-annotator agreement: method", intra),
        Answer("4.3.12.2", "Intra-annotator agreement: score", intra),
    ]


def _from_study(fieldwork: Fieldwork) -> list[Answer]:
    protocol, sources = fieldwork.protocol, fieldwork.sources.keys()
    statements = " ".join(f"{name}: “{text}”" for name, text in protocol.criteria.items())
    characteristics = "; ".join(
        f"{name}: {', '.join(f'{answer} ({n})' for answer, n in answers.items() if n)}"
        for name, answers in fieldwork.demographics.items()
        if any(answers.values())
    )
    frozen = (
        f"The protocol was frozen before launch with SHA-256 {fieldwork.protocol_hash}; registries are not recorded."
    )
    rules, flow = protocol.exclusions, fieldwork.flow
    flags = (
        f"Evaluators were flagged if their median trial took under {rules.min_median_seconds:g} s, or if over "
        f"{rules.max_same_score_share:.0%} of their ratings were one score."
    )
    assurance_types = ["Automatic quality checks during and after the evaluation."]
    if protocol.comprehension:
        assurance_types.append(f"A comprehension check, which {count(flow.screened_out, 'person', 'people')} failed.")
    if flow.excluded:
        assurance_types.append(f"Exclusion of {count(flow.excluded, 'evaluator')}, with recorded reasons.")
    places = [
        *["In a lab"] * ("lab" in sources),
        *["Online, in a place of their own choosing"] * bool(sources - {"lab"}),
    ]
    explanation = "explanation, legend" if protocol.has_legend else "explanation"
    stored = ["demographic answers"] * bool(protocol.demographics) + ["Prolific ids"] * ("prolific" in sources)
    return [
        Answer("2.1", "Input", "Visual: a photo, with any question about it as text."),
        Answer("2.2", "Output", "Multi-modal: an answer as text, and a map of the photo that explains it."),
        Answer("2.3", "Task", "Other: explaining a vision-language model's answer."),
        Answer("3.2.3", "Recruitment", recruitment(fieldwork)),
        Answer("3.2.4", "Training and practice", training(fieldwork)),
        Answer("3.2.5", "Other characteristics", characteristics),
        Answer("3.3.1", "Preregistration", frozen if fieldwork.protocol_hash else ""),
        Answer("3.3.2", "Collection of responses", "Web pages served by xaistudy."),
        Answer("3.3.3.1", "Types of quality assurance", " ".join(assurance_types)),
        Answer("3.3.3.2", "Methods of quality assurance", " ".join([flags, *describe_quality_control(fieldwork)])),
        Answer(
            "3.3.4.2", "Information shown", f"One page a trial: question, answer, photo, {explanation} and statements."
        ),
        Answer("3.3.5", "Timing", "No time limit on a trial, and evaluators can stop and resume."),
        Answer("3.3.6", "Feedback", f"A comment box at the end{' and on every trial' * protocol.trials.ask_comment}."),
        Answer("3.3.7", "Setting", " ".join(f"{place}." for place in places)),
        Answer("4.2.1", "Objective or subjective", "Subjective."),
        Answer("4.2.2", "Absolute or relative", "Absolute."),
        Answer("4.2.3", "Intrinsic or extrinsic", "Intrinsic."),
        Answer("4.3.1.1", "Name of the criterion, as shown", "No name given: evaluators see the statements only."),
        Answer("4.3.2", "Definition, as shown", "The statements under 4.3.7."),
        Answer("4.3.5", "Presentation of the scale", "Multiple-choice options, with none preselected."),
        Answer("4.3.6", "Task, if there is no scale", "N/A."),
        Answer("4.3.7", "Verbatim prompts", statements),
        Answer(
            "4.3.8",
            "Form of elicitation",
            "(Dis)agreement with a quality statement." * any("agree" in each.lower() for each in protocol.scale.labels),
        ),
        Answer(
            "5.2", "Personal data", f"Collected: {listed([*stored, 'times', 'comments'])}. No IP address is stored."
        ),
    ]
