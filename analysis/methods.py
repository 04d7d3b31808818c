"""The methods text: what was shown to whom, and how it was analysed."""

from collections import defaultdict

from analysis.agreement import get_metric
from analysis.bootstrap import RESAMPLES
from analysis.correlations import FAITHFULNESS
from analysis.departures import estimator
from analysis.evidence import Evidence, Fieldwork
from analysis.notation import count, listed
from analysis.participant_text import describe_flags, describe_stopping
from analysis.results import Results
from analysis.table import CONTINUOUS, HALF_STEP, Scale
from explainer.recipe import Recipe, short_name

SOURCES = {"personal": "by personal link", "open": "by an open link", "prolific": "through Prolific", "lab": "in a lab"}
_FLAGS = {
    "speeding": "their median trial took under {0.min_median_seconds:g} s",
    "straight-lining": "over {0.max_same_score_share:.0%} of their ratings were one score",
    "failed-checks": "they failed more than {0.max_failed_checks} attention checks",
}


def methods(evidence: Evidence, results: Results) -> list[str]:
    """Paragraphs."""
    fieldwork = evidence.fieldwork
    opening = [
        "These ratings are SIMULATED: they come from a program, not from people." * results.simulated,
        "These are PILOT ratings, which are no part of the study's results." * results.pilot,
        f"The data are {count(results.ratings, 'rating')} of {count(results.items, 'item')} by "
        f"{count(results.participants, 'participant')}, under {count(len(results.conditions), 'condition')} "
        f"({', '.join(results.conditions)}), on a scale {scale_in_words(results.scale)}.",
    ]
    if fieldwork:
        opening += _stimuli(fieldwork)
    paragraphs = [
        opening,
        [*_procedure(fieldwork), training(fieldwork), *_people(fieldwork)] if fieldwork else [],
        [effect_methods(results), *_other_methods(results), _provenance(results)],
    ]
    return [" ".join(filter(None, sentences)) for sentences in paragraphs if sentences]


def scale_in_words(scale: Scale) -> str:
    low, high = (
        f"{score} (“{scale.labels[score - scale.low]}”)" if scale.labels and scale.labels[score - scale.low] else score
        for score in (scale.low, scale.high)
    )
    steps = {HALF_STEP: " in half points", CONTINUOUS: ", treated as continuous"}.get(scale.step, "")
    return f"from {low} to {high}{steps}, on which {scale.direction}"


def training(fieldwork: Fieldwork) -> str:
    protocol = fieldwork.protocol
    steps = ["read instructions with a worked example" if protocol.has_legend else "read instructions"]
    if protocol.comprehension:
        steps.append("had two attempts at a comprehension check")
    if fieldwork.practice_items:
        steps.append(f"rated {count(fieldwork.practice_items, 'practice item')} that did not count")
    return f"Before the trials, participants {listed(steps)}."


def describe_quality_control(fieldwork: Fieldwork) -> list[str]:
    """Return sentences on the checks and rules of the protocol, and on what came of them."""
    rules, checks = fieldwork.protocol.exclusions, fieldwork.protocol.trials.attention_checks
    analysed = fieldwork.flow.finished + fieldwork.flow.unfinished
    outcome = (
        f"; {fieldwork.flow.failed_any_check:,} of the {analysed:,} analysed failed at least one" if analysed else ""
    )
    automatic = " or ".join(_FLAGS[flag].format(rules) for flag in rules.automatic)
    return [
        *[f"The trials included {count(checks, 'attention check')}{outcome}."] * bool(checks),
        *[f"The protocol called for excluding participants on finishing if {automatic}."] * bool(automatic),
        *[f"The protocol's further exclusion rules were: “{rules.notes.strip()}”"] * bool(rules.notes.strip()),
        *filter(None, describe_flags(fieldwork.flow)),
    ]


def recruitment(fieldwork: Fieldwork) -> str:
    ways = [f"{n:,} {SOURCES[source]}" for source, n in fieldwork.sources.items()]
    if len(ways) == 1:
        return f"Participants enrolled {SOURCES[next(iter(fieldwork.sources))]}."
    return f"Of those analysed, {listed(ways).replace(' ', ' enrolled ', 1)}." if ways else ""


def describe_tests(results: Results) -> str:
    """Return the name of each test that was made, with its source."""
    names = {
        "quasi-F": "a quasi-F test (Clark, 1973) with Satterthwaite's degrees of freedom",
        "cluster-robust": "a t-test with two-way cluster-robust standard errors (Cameron, Gelbach and Miller, 2011)",
    }
    return ", or where the design was sparse by ".join(names[method] for method in results.test_methods)


def effect_methods(results: Results) -> str:
    if not results.family:
        return "With one condition, no comparison was made."
    if not results.test_methods:
        return "The ratings allowed no test of the differences between conditions."
    primary = [(name, contrast) for name, contrast in results.family if contrast.primary]
    sentences = [
        f"Conditions were compared in pairs on each criterion by {describe_tests(results)}, which treats both "
        f"participants and items as samples. Tests were two-sided at the 5% level, with Holm's correction over "
        f"{count(len(primary), 'test')}."
    ]
    if len(primary) < len(results.family):
        names = listed(f"{contrast.a} against {contrast.b} on {name}" for name, contrast in primary)
        sentences.append(f"The primary contrasts were {names}; the others are exploratory.")
    if untested := sum(contrast.verdict == "untested" for _, contrast in results.family):
        sentences.append(f"{count(untested, 'comparison')} could not be tested.")
    sentences.append("Differences are in scale points, with uncorrected 95% intervals.")
    if margin := results.equivalence_margin:
        sentences.append(
            f"Equivalence within {margin:g} points was tested by two one-sided tests, corrected likewise, with a "
            "standard error that allows for the bounds of the scale and for rare failures."
        )
    return " ".join([*sentences, *_describe_mixed_model(results)])


def _describe_mixed_model(results: Results) -> list[str]:
    if results.scale.is_continuous:
        return []
    models = {name: criterion.ordinal_model for name, criterion in results.criteria.items()}
    unfitted = [name for name, model in models.items() if model.undefined]
    outcome = "gives the differences as log odds"
    if len(unfitted) == len(models):
        outcome = "could not be fitted"
    elif unfitted:
        outcome += f", except for {listed(unfitted)}, where it could not be fitted"
    estimated = "" if all(model.exact for model in models.values()) else " with a stochastic log-determinant"
    return [
        "A cumulative-logit mixed model with random intercepts for participant, item, participant-by-condition and "
        f"item-by-condition, under the Laplace approximation{estimated}, {outcome}."
    ]


def _stimuli(fieldwork: Fieldwork) -> list[str]:
    conditions_of = defaultdict(list)
    for name, recipe in fieldwork.recipes.items():
        if isinstance(recipe, Recipe):
            revision = f" (revision {fieldwork.revisions[name][:12]})" if fieldwork.revisions[name] else ""
            how = (
                f"were sentence-level Shapley values of the answers of {short_name(recipe.model)}{revision}, compared "
                f"by the cosine similarity of their {short_name(recipe.encoder)} embeddings and {estimator(recipe)}"
            )
            control = ", with the values then shuffled among the regions as a control" * bool(recipe.control)
            conditions_of[how].append(f"{name} ({_regions(recipe)}{control})")
        else:
            drawn = "drawn from their attribution arrays" if recipe.attributions else "shown as finished pictures"
            conditions_of[f"were made elsewhere and {drawn}"].append(name)
    return [f"The explanations of {listed(names)} {how}." for how, names in conditions_of.items()]


def _regions(recipe: Recipe) -> str:
    described = {
        "dff": f"{count(recipe.concepts, 'region')} from Deep Feature Factorization and the leftover",
        "superpixel": f"a {recipe.rows}-by-{recipe.columns} grid",
    }
    return described.get(recipe.regions, f"up to {recipe.players} regions by the method “{recipe.regions}”")


def _procedure(fieldwork: Fieldwork) -> list[str]:
    protocol, n = fieldwork.protocol, len(fieldwork.recipes)
    subset = protocol.trials.items_per_participant if fieldwork.gives_subsets else None
    seen = f"{f'a balanced subset of {subset}' if subset else 'each'} of the {len(fieldwork.pictures):,} items once"
    square = f"Conditions rotated through a {n}-by-{n} Latin square, with participants allocated at random among the "
    statements = listed(f"{name} (“{text}”)" for name, text in protocol.criteria.items())
    return [
        f"{square}smallest groups and not told which method they saw." * (n > 1),
        f"Each participant was given {seen}, in an order of their own, and rated {statements}.",
    ]


def _people(fieldwork: Fieldwork) -> list[str]:
    flow = fieldwork.flow
    fates = {
        "withdrew": flow.withdrawn,
        "failed the comprehension check": flow.screened_out,
        f"{'was' if flow.excluded == 1 else 'were'} excluded": flow.excluded,
        "gave no rating": flow.without_ratings,
        "rated some of their items (those ratings were kept)": flow.unfinished,
        "rated all of their items": flow.finished,
    }
    told = [f"{n:,} {fate}" for fate, n in fates.items() if n]
    items = {"dropped before launch": "dropped item", "excluded afterwards": "item"}
    left_out = {when: sum(each.kind == kind for each in fieldwork.left_out) for when, kind in items.items()}
    return [
        describe_stopping(fieldwork) or f"The planned sample size was {fieldwork.protocol.recruitment.participants:,}.",
        f"Of {count(flow.consented, 'person', 'people')} who consented, {listed(told)}." if told else "",
        recruitment(fieldwork),
        *describe_quality_control(fieldwork),
        *(f"{count(n, 'item was', 'items were')} {when}." for when, n in left_out.items() if n),
    ]


def _other_methods(results: Results) -> list[str]:
    names = {
        "bleu": "the answer's sentence BLEU against its references "
        "(exponential smoothing, effective order, ignoring case and final punctuation, with English number words as "
        "digits and unspaced scripts by character)",
        "vqa_accuracy": "the answer's VQA accuracy",
        "similarity": "the answer's Sentence-BERT similarity to its closest reference",
        "deletion": "the area under the explanation's deletion curve",
        "insertion": "the area under the explanation's insertion curve",
    }
    criteria, sentences = results.criteria.values(), []
    if any(criterion.alpha.value is not None for criterion in criteria):
        sentences.append(describe_agreement(results))
    correlations = [(key, found) for criterion in criteria for key, found in criterion.correlations.items()]
    computed = {key for key, correlation in correlations if correlation.pearson is not None}
    if correlates := [names[key] for key in names if key in computed]:
        sentences.append(f"Scores were correlated (Pearson and Spearman) with {listed(correlates)}.")
    if any(key in FAITHFULNESS and len(correlation.conditions) > 1 for key, correlation in correlations):
        sentences.append("The correlations with those areas were also taken within conditions.")
    if any(correlation.spearman_ci for _, correlation in correlations):
        sentences.append("Intervals and tests of the correlations use a jackknife over both participants and items.")
    return sentences


def describe_agreement(results: Results) -> str:
    text = (
        f"Agreement on each criterion is Krippendorff's alpha with the {get_metric(results.scale)} metric, "
        "the unit being an item under a condition."
    )
    if any(criterion.alpha.ci for criterion in results.criteria.values()):
        text += f" Its intervals are expanded percentile intervals from {RESAMPLES:,} seeded resamples of whole items."
    return text


def _provenance(results: Results) -> str:
    frozen = (
        f" The protocol and stimuli were frozen before launch (SHA-256 {results.protocol_hash[:12]}…)."
        if results.protocol_hash
        else ""
    )
    return f"The analysis was made with xaistudy {results.versions['xaistudy']}.{frozen}"
